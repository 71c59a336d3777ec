"""The options of the `exactcp` command, and their help."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter, _ArgumentGroup
from contextlib import suppress
from pathlib import Path

from exactcp._version import VERSION

_PREDICT = """\
Learn from the rows of TRAIN and predict the rows of NEW, by exact full conformal
prediction. Both are CSV, TSV, workbook or Parquet files, which may be compressed, or -
for standard input. Every column of TRAIN but the target is a feature, found in NEW
by name: numbers, categories, yes/no or dates, with or without gaps.
"""
_PREDICT_EPILOG = """\
output, one CSV row for each row of NEW:
  classification  prediction, set, set_size, confidence, credibility, and p_LABEL
                  for each label. A set reads {a|b}, and may be empty: {}
  regression      prediction, lower, upper
  and, if asked   probability_LABEL for each label, or q_Q for each quantile

If new rows are drawn like the training rows, the set or interval holds the truth
for at least the share of rows that --level names, on average. A row with a new value
of an id that repeats is answered as one of a new person or object. For later rows
use --time, and for another population --shift.

examples:
  exactcp predict train.csv new.csv --target species
  exactcp predict sales.xlsx offers.xlsx --target price --keep id -o prices.csv
  exactcp predict train.csv new.csv --target species --measure kde --param bandwidth=0.5
"""
_EVALUATE = """\
Say how well conformal prediction works on TABLE. Its rows are held out fold by fold
and predicted from the others, by full conformal prediction and by split conformal
prediction. TABLE is read as by `exactcp predict`.
"""
_EVALUATE_EPILOG = """\
examples:
  exactcp evaluate houses.csv --target price --report houses.html
  exactcp evaluate flowers.xlsx --target species --measure auto --measure knn --level 0.95
"""
_DRIFT = """\
Take the rows of TABLE in their order, and raise an alarm if they stop being
exchangeable, which is what conformal guarantees rest on. Each row is predicted from
those above it. With --target, a change in how the target depends on the features
counts too. Ids, dates and times are left out, unless --use names them.
"""
_DRIFT_EPILOG = """\
exit status: 0 no drift found, 3 drift, 1 bad input, 2 a wrong option

examples:
  exactcp drift log.csv
  exactcp drift sales.csv --target price --false-alarm-rate 0.001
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
    parser.add_argument("--version", action="version", version=f"exactcp {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, description, epilog, add_options in [
        ("predict", "prediction sets or intervals for a table", _PREDICT, _PREDICT_EPILOG, _add_predict),
        ("evaluate", "how well it works on a table", _EVALUATE, _EVALUATE_EPILOG, _add_evaluate),
        ("drift", "whether a table's rows change as they go on", _DRIFT, _DRIFT_EPILOG, _add_drift),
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
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="not a feature, and copied from NEW to the output, such as an ID; repeatable",
    )
    add("--non-empty", action="store_true", help="put the predicted label into a set that would be empty")
    add("--shift", action="store_true", help="weigh the rows of TRAIN so that they stand for those of NEW")
    add("--probabilities", action="store_true", help="add each label's calibrated probability")
    add(
        "--quantiles",
        type=_quantiles,
        nargs="+",
        action="extend",
        metavar="Q",
        help="add these quantiles of the target, such as 0.1,0.5,0.9",
    )

    add = add_method_options(parser).add_argument
    add(
        "--measure",
        metavar="NAME",
        help="auto, forest or model for either task; for classification knn, simplified_knn, kde, lssvm or bootstrap; "
        "for regression knn_residual, ridge_residual, auto_residual, forest_residual or model_residual (default: auto)",
    )
    add_table_options(parser)


def _add_evaluate(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TABLE --target COLUMN [options]"
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="the table with known targets")
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("--report", type=Path, metavar="FILE", help="also write a self-contained HTML page")
    add("--folds", type=int, default=5, metavar="N", help="the number of folds (default: 5)")
    add("--max-rows", type=int, default=1000, metavar="N", help="the most rows to predict (default: 1000)")
    add = add_method_options(parser).add_argument
    add("--measure", action="append", metavar="NAME", help="as for predict; repeat it to compare (default: auto)")
    add_table_options(parser)


def _add_drift(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TABLE [--target COLUMN] [options]"
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="the table, with its oldest row first")
    add("--target", metavar="COLUMN", help="the column to predict (default: watch the features alone)")
    add(
        "--false-alarm-rate",
        type=_level,
        default=0.01,
        metavar="RATE",
        help="the chance of an alarm anywhere in a table that has no drift (default: 0.01)",
    )
    add_method_options(parser, level=False).add_argument(
        "--measure",
        metavar="NAME",
        help="as for predict, but not bootstrap (default: knn or knn_residual); "
        "without --target, simplified_knn (default) or kde",
    )
    add_table_options(parser)


def add_method_options(parser: ArgumentParser, *, level: bool = True) -> _ArgumentGroup:
    """Add the options that `shared.make_estimator` reads. Return their group, to which a command adds --measure."""
    group = parser.add_argument_group("method")
    add = group.add_argument
    add(
        "--task",
        choices=["classification", "regression"],
        help="default: that of --measure, or what the target's values suggest",
    )
    add(
        "--param",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the measure, such as k=5, metric=cosine or rho=0.1; repeatable",
    )
    add("--raw", action="store_true", help="give the named measure the numbers as they are, and not scaled")
    if level:
        add("--level", type=_level, default=0.9, help="the confidence level, between 0 and 1 (default: 0.9)")
        add("--mondrian", action="store_true", help="hold the level within each class")
        add("--cluster", metavar="COLUMN", help="an id that rows share, such as a patient (default: found by its name)")
        add("--time", metavar="COLUMN", help="predict later rows from earlier ones, at a level that follows the misses")
    add("--group", metavar="COLUMN", help="hold the guarantee within each value of this column")
    add("--log-target", action="store_true", help="model the logarithm of a positive target")
    add("--seed", type=int, default=0, help="the seed of the measures that draw at random (default: 0)")
    add("--cores", type=int, default=-1, metavar="N", help="threads to use (default: all cores)")
    return group


def add_table_options(parser: ArgumentParser) -> None:
    """Add the options that `shared.read_training` reads."""
    add = parser.add_argument_group("tables").add_argument
    for option, meaning in [
        ("--ignore", "not a feature"),
        ("--use", "a feature, though it looks like an id or free text"),
        ("--category", "a feature whose cells are categories, though they look like numbers or dates"),
    ]:
        add(option, action="append", default=[], metavar="COLUMN", help=f"{meaning}; repeatable")
    add("--gap", action="append", default=[], metavar="VALUE", help="a cell that marks a gap, such as -999; repeatable")
    add("--drop-unlabelled", action="store_true", help="leave out the rows whose target is a gap")
    add("--names", type=_names, default=[], metavar="A,B,C", help="the columns' names, for a file with no header")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where the numbers leave it open")
    add(
        "--dates", choices=["dmy", "mdy", "ymd"], help="the order of day, month and year, where the dates leave it open"
    )
    add(
        "--sheet",
        action="append",
        default=[],
        metavar="NAME",
        help="the sheet of a workbook; with two tables, give it twice for a sheet of each",
    )
    add("--encoding", default="utf-8", metavar="NAME", help="of text files (default: utf-8)")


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


def _quantiles(text: str) -> list[float]:
    return [_level(share) for share in text.split(",")]


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not all(names):
        raise ArgumentTypeError(f"must be names parted by commas, such as age,region,cost; got {text!r}")
    return names


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise ArgumentTypeError(f"must read NAME=VALUE, such as k=5; got {text!r}")
    for parse in (int, float):
        with suppress(ValueError):
            return name, parse(value)
    return name, {"true": True, "false": False, "none": None}.get(value.lower(), value)
