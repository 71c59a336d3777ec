"""The `exactcp predict` command that `exactcp evaluate` suggests."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from exactcp._cli import shared
from exactcp._cli.arguments import add_method_options, add_table_options
from exactcp._evaluation.comparison import ADAPTIVE
from exactcp._findings.findings import Findings
from exactcp._tabular.files import STANDARD_STREAM


def predict_command(findings: Findings, options: Namespace) -> str:
    """Return the command that does as this run did, and also holds the level where this run fell short."""
    measure = findings.measure
    mended = {
        "mondrian": options.mondrian or findings.needs_mondrian,
        "group": options.group or findings.needed_group,
        # Later rows of a regression are forecast unasked, but classes get their stream only with --time.
        "time": findings.time if findings.method == ADAPTIVE else options.time,
        "cluster": findings.examples.cluster,
        "raw": options.raw and not shared.takes_tables(measure),
    }
    options = Namespace(**vars(options) | mended)
    path = "table.csv" if options.table == STANDARD_STREAM else str(options.table)
    words = ["exactcp", "predict", f"./{path}" if path.startswith("-") else path, "new.csv"]
    pairs = [("--target", options.target), ("--measure", measure), *_shared_options(options)]
    for flag, value in pairs:
        if value is None:
            words.append(flag)
        elif value.startswith("-"):
            words.append(f"{flag}={value}")
        else:
            words += [flag, value]
    return shlex.join(words)


def _shared_options(options: Namespace) -> Iterator[tuple[str, str | None]]:
    """Yield the flag and the text of each option that `predict` has too, unless it is at its default."""
    parser = ArgumentParser()
    add_method_options(parser)
    add_table_options(parser)
    for name, default in vars(parser.parse_args([])).items():
        flag, value = "--" + name.replace("_", "-"), getattr(options, name)
        if value == default:
            continue
        if name in ("names", "target_range"):
            value = ",".join("" if part is None else str(part) for part in value)
        elif name == "param":
            value = [f"{setting}={choice}" for setting, choice in value]
        for each in value if isinstance(value, list) else [value]:
            yield flag, None if each is True else str(each)
