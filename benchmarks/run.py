"""Times every tool and command through the interface that users call, beside the usual way, and prints a table.

Usage: python benchmarks/run.py [--quick] [PART ...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import serving
from commands import commands, evaluation, own_site, teaching
from files import files, frames
from measure import USUAL, Workshop, run
from members import members
from prompt_sizes import prompt_sizes
from training import training

SERVING = (serving.start, serving.stdio, serving.http, serving.python, prompt_sizes)
PARTS = {
    part.__name__: part
    for part in (*SERVING, files, frames, members, commands, own_site, evaluation, teaching, training)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Any of {', '.join(PARTS)}. All if left out.")
    parser.add_argument("--quick", action="store_true", help="Only check that it runs.")
    options = parser.parse_args()
    if strangers := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(strangers)}")
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder), options.quick)
        run(sys.executable, USUAL / "build.py", workshop.usual_model)
        print("| Work | heartfuse | Beside | Theirs over ours |\n|---|---|---|---|")
        for name in options.parts or PARTS:
            for row in PARTS[name](workshop):
                print(row, flush=True)


if __name__ == "__main__":
    main()
