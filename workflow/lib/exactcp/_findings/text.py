"""The findings, for a terminal."""

from textwrap import fill

from exactcp._findings.findings import Findings, percent
from exactcp._tabular.errors import quoted

_WIDTH = 100
_GROUPS_NAMED = 5


def as_text(findings: Findings, command: str) -> str:
    rows = findings.table()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    grid = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    opening = f"The level is {findings.level_text}. {findings.how_measured()}"
    remarks = [findings.on_time(), findings.on_ids(), findings.on_copies(), findings.on_size()]
    remarks += [findings.on_empty_sets(), _on_groups(findings), findings.on_choice()]
    paragraphs = [fill(opening, _WIDTH), grid, *(fill(remark, _WIDTH) for remark in remarks if remark)]
    return "\n\n".join([*paragraphs, f"To predict the rows of new.csv:\n  {command}"])


def _on_groups(findings: Findings) -> str:
    short = findings.groups[findings.groups.short]
    named = [
        f"{quoted(row.grouping)} is {'a gap' if row.value is None else quoted(row.value)} "
        f"({percent(row.coverage)} of {row.rows:,} rows)"
        for row in short.head(_GROUPS_NAMED).itertuples()
    ]
    named += [f"and in {len(short) - len(named)} more group(s)"] * (len(short) > len(named))
    return f"Coverage falls short, beyond chance, where {'; '.join(named)}. {findings.on_mending()}" if named else ""
