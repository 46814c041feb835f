from heartfuse.eval import evaluate
from support import ROOT, need_module


def test_the_manual_s_figures_are_those_that_an_evaluation_gives():
    need_module("sklearn", "train")
    systems = evaluate(data="tehran", prior="tehran").summary.systems
    lines = (ROOT / "docs" / "teach.md").read_text(encoding="utf-8").splitlines()
    for name, title in {"untaught": "Untaught model", "prior": "Prior alone", "ensemble": "Taught model"}.items():
        [row] = [line for line in lines if line.startswith(f"| {title} |")]
        assert row.endswith(f"| {systems[name]['auc'].value:.3f} | {systems[name]['brier'].value:.3f} |")
