"""The options of the `exactcp` command, and their help."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

_PREDICT = """\
Learn from the rows of TRAIN and predict the rows of NEW, by exact full conformal
prediction. Both are CSV, TSV, xlsx or Parquet files with a row of column names.
Every column of TRAIN but the target is a numeric feature, found in NEW by name.
"""
_PREDICT_EPILOG = """\
output, one CSV row for each row of NEW:
  classification  prediction, set, set_size, confidence, credibility, and p_LABEL
                  for each label. A set reads {a|b}, and may be empty: {}
  regression      prediction, lower, upper

If new rows are drawn like the training rows, the set or interval holds the truth
for at least the share of rows that --level names, on average.

examples:
  exactcp predict train.csv new.csv --target species
  exactcp predict sales.xlsx offers.xlsx --target price --keep id --scale -o prices.csv
  exactcp predict train.csv new.csv --target species --measure kde --param bandwidth=0.5
"""
_REPRODUCE = """\
Run the bundled Snakemake workflow, which writes results/ and figures/ under the
current directory. Every argument not listed here goes to Snakemake: --cores N, a
target such as comparison, --configfile FILE, --dry-run and so on.
"""
_REPRODUCE_EPILOG = """\
examples:
  exactcp reproduce --preset smoke --cores 2
  exactcp reproduce comparison --cores 2 --configfile my-data.yaml
"""


def build_parser() -> ArgumentParser:
    """Return the parser of the command and its subcommands."""
    parser = ArgumentParser(prog="exactcp", description="Exact full conformal prediction.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"exactcp {version('exactcp')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, description, epilog, add_options in [
        ("predict", "prediction sets or intervals for a table", _PREDICT, _PREDICT_EPILOG, _add_predict),
        ("reproduce", "run the studies' workflow here", _REPRODUCE, _REPRODUCE_EPILOG, _add_reproduce),
    ]:
        command = commands.add_parser(
            name,
            help=summary,
            description=description,
            epilog=epilog,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        add_options(command)
    return parser


def _add_predict(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRAIN NEW --target COLUMN [options]"
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN", help="the table with known targets")
    add("new", type=Path, metavar="NEW", help="the table to predict")
    add("--target", required=True, metavar="COLUMN", help="the column of TRAIN to predict")
    add("-o", "--output", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")

    add = parser.add_argument_group("method").add_argument
    add(
        "--task",
        choices=["classification", "regression"],
        help="default: that of --measure, or what the target's values suggest",
    )
    add(
        "--measure",
        metavar="NAME",
        help="for classification knn (default), simplified_knn, kde, lssvm or bootstrap; "
        "for regression knn_residual (default) or ridge_residual",
    )
    add(
        "--param",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the measure, such as k=5, metric=cosine or rho=0.1; repeatable",
    )
    add("--level", type=_level, default=0.9, help="the confidence level, between 0 and 1 (default: 0.9)")
    add("--scale", action="store_true", help="standardise features by the training rows' mean and spread")
    add("--mondrian", action="store_true", help="hold the level within each class")
    add("--non-empty", action="store_true", help="put the predicted label into a set that would be empty")
    add("--seed", type=int, default=0, help="the seed of the bootstrap measure (default: 0)")
    add("--cores", type=int, default=-1, metavar="N", help="threads to use (default: all cores)")

    add = parser.add_argument_group("tables").add_argument
    add("--ignore", action="append", default=[], metavar="COLUMN", help="not a feature; repeatable")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="not a feature, and copied from NEW to the output, such as an ID; repeatable",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where the numbers leave it open")
    add(
        "--sheet",
        action="append",
        default=[],
        metavar="NAME",
        help="the sheet of a workbook; give it twice for TRAIN's and NEW's",
    )
    add("--encoding", default="utf-8", metavar="NAME", help="of CSV and TSV files (default: utf-8)")


def _add_reproduce(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [--preset {smoke,paper}] [--slurm] --cores N [Snakemake's arguments]"
    parser.add_argument(
        "--preset",
        choices=["smoke", "paper"],
        help="smoke: every rule in minutes, offline, written under smoke/; paper: the authors' settings, "
        "for a cluster (default: every experiment with short budgets)",
    )
    parser.add_argument("--slurm", action="store_true", help="submit the jobs with the bundled Slurm profile")


def _level(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"must be a number between 0 and 1, such as 0.9; got {text!r}")


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise ArgumentTypeError(f"must read NAME=VALUE, such as k=5; got {text!r}")
    for parse in (int, float):
        with suppress(ValueError):
            return name, parse(value)
    return name, {"true": True, "false": False, "none": None}.get(value.lower(), value)
