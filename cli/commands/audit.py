"""heartfuse audit"""

import json

from ..options import (
    IncludeOption,
    JsonOption,
    MapOption,
    PositiveOption,
    SheetOption,
    TableArgument,
    TargetOption,
    WhereOption,
)


def command(
    file: TableArgument,
    target: TargetOption = None,
    positive: PositiveOption = None,
    sheet: SheetOption = None,
    map: MapOption = None,
    where: WhereOption = None,
    include: IncludeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find a table's faults: repeats, identifiers, codes for unknown, impossible values and signs of leaks.

    For a copy of the UCI patients it also finds the coding, an inverted outcome, gaps filled from the outcome and
    values mangled in saving. The exit status is 0 whatever it finds.
    """
    from ...models.cells import listed
    from ...models.data import audit_table, read_table
    from ..plain_text import as_flags, printable
    from ..terminal import results, show_notes

    table = read_table(file, sheet=sheet, map=map, where=where)
    audit = audit_table(table, target, positive, include or ())
    show_notes(table.notes)
    findings = [finding.text for finding in audit.findings]
    checked = as_flags(audit.checked)
    if as_json:
        print(json.dumps(audit.model_dump() | {"findings": findings, "checked": checked}, indent=2))
        return
    sources = {name: repr(header) for name, header in audit.fields.items()}
    sources |= {name: f"({expression})" for name, expression in table.mapping.items()}
    lists = {
        "Identifiers, which no model may use": listed(audit.identifiers),
        "Perhaps names or places, as few rows share each value": listed(audit.possible_names),
        "Fields": ", ".join(f"{name} from {source}" for name, source in sources.items()),
    }
    lines = [audit.summary, *findings, *(f"{title}: {items}." for title, items in lists.items() if items), checked]
    results.print(printable("\n- ".join(lines)), soft_wrap=True)
