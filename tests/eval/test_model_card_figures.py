from heartfuse.eval import evaluate
from support import ROOT


def test_the_model_cards_figures_for_tehran_are_those_that_an_evaluation_gives():
    summary = evaluate(test="tehran").summary
    served = summary.systems["served"]
    women = summary.subgroups["Sex: female"].systems["served"]
    cells = [
        f"{served['auc'].value:.3f} ({served['auc'].low:.3f} to {served['auc'].high:.3f})",
        f"{served['brier'].value:.3f}",
        f"{served['expected'].value:.0%}",
        f"{served['observed_over_expected'].value:.2f}",
        f"{served['calibration_slope'].value:.2f}",
        f"{women['expected'].value:.0%}, {women['observed'].value:.0%}",
    ]
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs" / "model-card.md").read_text(encoding="utf-8")
