"""The findings, for a terminal."""

from textwrap import fill

from exactcp._findings.findings import Findings
from exactcp._findings.numbers import percent, quantity
from exactcp._findings.sizes import Band
from exactcp._tabular.errors import quoted

_WIDTH = 100
_GROUPS_NAMED = _COLUMNS_NAMED = 5
_BAND_HEADINGS = ("Rows", "Coverage", "95% interval")


def as_text(findings: Findings, command: str) -> str:
    opening = f"The level is {findings.level_text}. {findings.how_measured()}"
    remarks = [findings.on_time(), findings.on_ids(), findings.on_copies(), findings.on_size()]
    remarks += [findings.on_empty_sets(), _on_groups(findings), _on_columns(findings), findings.on_choice()]
    paragraphs = [fill(opening, _WIDTH), _grid(findings.table()), _by_size(findings)]
    if findings.forecast:
        paragraphs.insert(2, _by_steps(findings))
    paragraphs += [fill(remark, _WIDTH) for remark in remarks if remark]
    return "\n\n".join([*paragraphs, f"To predict the rows of new.csv:\n  {command}"])


def _grid(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _by_size(findings: Findings) -> str:
    what, heading = ("set size", "Set") if findings.classifies else ("width", "Width")
    grid = _grid([[heading, *_BAND_HEADINGS], *map(_cells, findings.bands)])
    return f"Coverage by {what}, for {findings.measure} with {findings.method}:\n{grid}"


def _by_steps(findings: Findings) -> str:
    rows = [[*_cells(band), quantity(band.mean_size)] for band in findings.steps_ahead]
    grid = _grid([["Steps ahead", *_BAND_HEADINGS, "Mean width"], *rows])
    return f"Coverage by steps ahead, for {findings.measure} with forecast:\n{grid}"


def _cells(band: Band) -> list[str]:
    return [band.name, f"{band.rows:,}", percent(band.coverage), f"{percent(band.low)} to {percent(band.high)}"]


def _on_columns(findings: Findings) -> str:
    if findings.importances is None or len(findings.examples.features) == 1:
        return ""
    measure, shares = findings.importances
    named = [f"{quoted(name)} ({share:.0%})" for name, share in shares.head(_COLUMNS_NAMED).items() if share >= 0.01]
    return f"The model of {measure} leans most on {', '.join(named)}." if named else ""


def _on_groups(findings: Findings) -> str:
    short = findings.groups[findings.groups.short]
    named = [
        f"{quoted(row.grouping)} is {'a gap' if row.value is None else quoted(row.value)} "
        f"({percent(row.coverage)} of {row.rows:,} rows)"
        for row in short.head(_GROUPS_NAMED).itertuples()
    ]
    named += [f"and in {len(short) - len(named)} more group(s)"] * (len(short) > len(named))
    return f"Coverage falls short, beyond chance, where {'; '.join(named)}. {findings.on_mending()}" if named else ""
