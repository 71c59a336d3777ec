"""The findings, for a terminal."""

from textwrap import fill

from exactcp._findings.findings import Findings
from exactcp._findings.numbers import percent
from exactcp._tabular.errors import quoted

_WIDTH = 100
_GROUPS_NAMED = 5


def as_text(findings: Findings, command: str) -> str:
    opening = f"The level is {findings.level_text}. {findings.how_measured()}"
    remarks = [findings.on_time(), findings.on_ids(), findings.on_copies(), findings.on_size()]
    remarks += [findings.on_empty_sets(), _on_groups(findings), findings.on_choice()]
    paragraphs = [fill(opening, _WIDTH), _grid(findings.table()), _by_size(findings)]
    paragraphs += [fill(remark, _WIDTH) for remark in remarks if remark]
    return "\n\n".join([*paragraphs, f"To predict the rows of new.csv:\n  {command}"])


def _grid(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _by_size(findings: Findings) -> str:
    what, heading = ("set size", "Set") if findings.classifies else ("width", "Width")
    rows = [
        [band.name, f"{band.rows:,}", percent(band.coverage), f"{percent(band.low)} to {percent(band.high)}"]
        for band in findings.bands
    ]
    grid = _grid([[heading, "Rows", "Coverage", "95% interval"], *rows])
    return f"Coverage by {what}, for {findings.measure} with {findings.method}:\n{grid}"


def _on_groups(findings: Findings) -> str:
    short = findings.groups[findings.groups.short]
    named = [
        f"{quoted(row.grouping)} is {'a gap' if row.value is None else quoted(row.value)} "
        f"({percent(row.coverage)} of {row.rows:,} rows)"
        for row in short.head(_GROUPS_NAMED).itertuples()
    ]
    named += [f"and in {len(short) - len(named)} more group(s)"] * (len(short) > len(named))
    return f"Coverage falls short, beyond chance, where {'; '.join(named)}. {findings.on_mending()}" if named else ""
