"""What `heartfuse train` prints: held-out figures and, for a taught model, its rivals and what became of its prior."""

from rich import box
from rich.table import Table

from ..models.bundle import Bundle, HeldOut, Rival
from ..models.measures import Difference
from ..models.training import lessons_of
from .plain_text import printable
from .terminal import results


def show_training(bundle: Bundle) -> None:
    card = bundle.card
    prior = card.provenance.prior
    if prior:
        results.print("The prior and what the patients made of it, in log-odds:")
        table = Table("Field", "The prior said", "The model learnt", "Change", box=box.SIMPLE_HEAD)
        for column in table.columns:
            column.overflow = "fold"
        for lesson in lessons_of(bundle, prior):
            title = f"{lesson.field.title} ({lesson.field.unit})" if lesson.field.unit else lesson.field.title
            table.add_row(
                *map(printable, [title, lesson.said.effect or "nothing", lesson.learnt.effect, lesson.change])
            )
        results.print(table)
    name = f"{card.provenance.recipe}, taught," if prior else card.provenance.recipe
    lines = [f"{name} on {card.patients:,} patients and {len(bundle.schema.fields)} fields, held out:"]
    lines += [f"  {figures.method}: {_describe(figures)}" for figures in card.held_out]
    if card.rivals:
        lines.append(f"Beside it, on the same patients ({card.held_out[0].method}):")
        for rival_name, rival in card.rivals.items():
            lines.append(f"  {rival_name}: {_describe(rival.held_out)}")
            auc, brier = map(_describe_difference, [rival.auc_difference, rival.brier_difference])
            lines.append(f"    taught less {rival_name}: AUC {auc}, Brier {brier}")
        lines.append(_whether_it_helped(card.rivals["untaught"]))
    results.print("\n".join(lines), soft_wrap=True)


def _describe(figures: HeldOut) -> str:
    def interval(ends: tuple[float, float] | None) -> str:
        return "" if ends is None else f" (95% CI {ends[0]:.4f} to {ends[1]:.4f})"

    return (
        f"AUC {figures.auc:.4f}{interval(figures.auc_interval)}, "
        f"Brier {figures.brier:.4f}{interval(figures.brier_interval)}, "
        f"accuracy {figures.accuracy:.1%}, calibration slope {figures.calibration_slope or 'undefined'}"
    )


def _describe_difference(difference: Difference) -> str:
    if difference.p is None:
        return f"{difference.value:+.4f}"
    p = "p < 0.001" if difference.p < 0.001 else f"p = {difference.p:.3f}"
    return f"{difference.value:+.4f} (95% CI {difference.low:+.4f} to {difference.high:+.4f}, {p})"


def _whether_it_helped(untaught: Rival) -> str:
    difference = untaught.auc_difference
    if difference.p is None:
        return "There are too few patients to test whether teaching helped."
    if not difference.is_beyond_chance:
        return "On these patients, the difference that teaching made to the AUC could be chance."
    if difference.value and difference.value > 0:
        return "Teaching raised the AUC by more than chance."
    return "Teaching lowered the AUC by more than chance. Correct the prior, or train without it."
