from heartfuse.eval import evaluate
from support import ROOT, need_module


def test_the_manual_s_figures_are_those_that_an_evaluation_gives():
    need_module("sklearn", "train")
    systems = evaluate(data="tehran", prior="tehran").summary.systems
    lines = (ROOT / "docs" / "teach.md").read_text(encoding="utf-8").splitlines()
    for name in ("untaught", "prior", "ensemble"):
        [row] = [line for line in lines if line.startswith(f"| `{name}`")]
        assert row.endswith(f"| {systems[name]['auc'].value:.3f} | {systems[name]['brier'].value:.3f} |")
