"""The options of the `exactcp` command, and how they are read."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter, _ArgumentGroup
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from exactcp._cli import texts
from exactcp._version import VERSION

_MOST_STEPS = 100_000


def parse(arguments: Sequence[str], defaults: Mapping[str, Any] | None = None) -> tuple[Namespace, list[str]]:
    """Return the options, and the arguments that are for Snakemake. A saved model brings its own `defaults`."""
    parser = ArgumentParser(prog="exactcp", description="Exact full conformal prediction.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"exactcp {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in [
        ("predict", "prediction sets or intervals for a table", _add_predict),
        ("forecast", "the next rows of a table with dates", _add_forecast),
        ("evaluate", "how well it works on a table", _add_evaluate),
        ("fit", "learn from a table, and save the model", _add_fit),
        ("update", "add rows to a saved model", _add_update),
        ("drift", "whether a table's rows change as they go on", _add_drift),
        ("warm-up", "compile the loops ahead of the first table", _add_warm_up),
        ("reproduce", "run the studies' workflow here", _add_reproduce),
    ]:
        key = name.upper().replace("-", "_")
        command = commands.add_parser(
            name,
            help=summary,
            description=getattr(texts, key),
            epilog=getattr(texts, f"{key}_EPILOG"),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        add_options(command)
        command.set_defaults(arguments=arguments, **defaults or {})
    options, others = parser.parse_known_args(_with_signs_attached(arguments))
    # An optional positional is only found by argparse if no option stands before it.
    if options.command == "drift" and options.new is None and others and not others[0].startswith("--"):
        options.new = Path(others.pop(0))
    if others and options.command != "reproduce":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    error = commands.choices[options.command].error
    if options.command == "predict":
        options.has_model = _is_model(options.train, is_expected=options.target is None)
        if options.target is None and not options.has_model:
            error("the following arguments are required: --target, unless TRAIN is a model that `exactcp fit` saved")
    elif options.command == "drift":
        options.has_model = _is_model(options.table, is_expected=options.new is not None)
        if options.has_model == (options.new is None):
            error("give one table, or a model that `exactcp fit` saved and then a table")
    return options, others


def _with_signs_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take a value such as -1,1 or -2e3 for an option."""
    words: list[str] = []
    for word in arguments:
        is_value = words and words[-1] in ("--target-range", "--above", "--below") and not word.startswith("--")
        words.append(f"{words.pop()}={word}" if is_value else word)
    return words


def _is_model(path: Path, is_expected: bool) -> bool:
    """Where a model is expected, a missing or damaged file counts as one, for the right error. A pipe is not read."""
    if path.suffix == ".exactcp":
        return True
    if not path.is_file():
        return is_expected and not path.exists() and path != Path("-")
    try:
        with ZipFile(path) as archive:
            return "model.json" in archive.namelist()
    except OSError:
        return is_expected
    except (ValueError, NotImplementedError, BadZipFile):
        with path.open("rb") as file:
            return is_expected and b"PK".startswith(file.read(2))


def _add_predict(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRAIN NEW --target COLUMN [options]\n       %(prog)s MODEL NEW [options]"
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN", help="the table with known targets, or a saved model")
    add("new", type=Path, metavar="NEW", help="the table to predict")
    add("--target", metavar="COLUMN", help="the column of TRAIN to predict")
    add("-o", "--output", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--non-empty", action="store_true", help="put the predicted label into a set that would be empty")
    add("--shift", action="store_true", help="weigh the rows of TRAIN so that they stand for those of NEW")
    add("--probabilities", action="store_true", help="add each label's calibrated probability")
    _add_quantiles(parser)
    _add_explain(parser)

    group = parser.add_argument_group("selection, which adds the column `selected`")
    add = group.add_mutually_exclusive_group().add_argument
    add("--above", type=float, metavar="X", help="select the rows whose target is above X")
    add("--below", type=float, metavar="X", help="select the rows whose target is below X")
    add("--select", metavar="LABEL", help="select the rows that have this label")
    group.add_argument(
        "--false-discovery-rate",
        type=_level,
        metavar="RATE",
        help="the share of the selected rows that may be wrong, on average (default: 0.1)",
    )
    _add_learning(parser)


def _add_quantiles(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--quantiles",
        type=_quantiles,
        nargs="+",
        action="extend",
        metavar="Q",
        help="add these quantiles of the target, such as 0.1,0.5,0.9",
    )


def _add_explain(parser: ArgumentParser) -> None:
    meaning = "add whether each row is unusual, three similar examples, and the columns that drive its answer"
    parser.add_argument("--explain", action="store_true", help=meaning)


def _add_forecast(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TABLE --target COLUMN --horizon N [options]"
    parser.set_defaults(task="regression", raw=False)
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="the table of past rows")
    add("--target", required=True, metavar="COLUMN", help="the column to forecast")
    add("-o", "--output", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--report", type=Path, metavar="FILE", help="also write a self-contained HTML page")
    _add_quantiles(parser)
    _add_explain(parser)
    group = parser.add_argument_group("method")
    _add_timeline(group, needs_horizon=True)
    _add_level(group)
    group.add_argument("--measure", default="auto", metavar="NAME", help="as for predict (default: auto)")
    _add_parameters(group)
    _add_target_and_run(group)
    add_table_options(parser)


def _add_fit(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TRAIN --target COLUMN -o MODEL [options]"
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN", help="the table with known targets")
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("-o", "--output", required=True, type=Path, metavar="MODEL", help="the file to write, such as model.exactcp")
    _add_learning(parser)


def _add_learning(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="not a feature, and copied from NEW to the output, such as an ID; repeatable",
    )
    add = add_method_options(parser).add_argument
    add(
        "--measure",
        default="auto",
        metavar="NAME",
        help="auto, forest or model for either task; for classification knn, simplified_knn, kde, lssvm or bootstrap; "
        "for regression knn_residual, ridge_residual, auto_residual, forest_residual, model_residual or "
        "model_quantiles (default: auto)",
    )
    add_table_options(parser)


def _add_update(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL MORE [options]"
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="the file that `exactcp fit` saved")
    add("more", type=Path, metavar="MORE", help="the table of further rows, with their targets")
    _add_cores(parser)
    add_table_options(parser, columns=False)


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
    parser.usage = "%(prog)s TABLE [--target COLUMN] [options]\n       %(prog)s MODEL NEW [options]"
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="the table, with its oldest row first, or a saved model")
    add("new", type=Path, nargs="?", metavar="NEW", help="after a model, the table to check against it")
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
    _add_parameters(group)
    add("--raw", action="store_true", help="give the named measure the numbers as they are, and not scaled")
    if level:
        _add_level(group)
        add("--mondrian", action="store_true", help="hold the level within each class")
        add("--cluster", metavar="COLUMN", help="an id that rows share, such as a patient (default: found by its name)")
        _add_timeline(group)
        add(
            "--copies",
            choices=["auto", "keep", "drop"],
            default="auto",
            help="keep equal rows as independent ones, or drop them as the work of a join (default: as they suggest)",
        )
    _add_target_and_run(group)
    return group


def _add_level(group: _ArgumentGroup) -> None:
    group.add_argument("--level", type=_level, default=0.9, help="the confidence level, between 0 and 1 (default: 0.9)")


def _add_parameters(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--param",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the measure, such as k=5, metric=cosine or rho=0.1; repeatable",
    )


def _add_target_and_run(group: _ArgumentGroup) -> None:
    add = group.add_argument
    add("--group", metavar="COLUMN", help="hold the level within each value of this column")
    add(
        "--target-range",
        type=_range,
        metavar="LOW,HIGH",
        help="what the target can be, such as 1,5; an end may stay empty, as in 0, for a count",
    )
    either = group.add_mutually_exclusive_group().add_argument
    either("--log-target", action="store_true", help="model the logarithm of a positive target")
    either("--log1p-target", action="store_true", help="model the logarithm of one plus the target, which takes zeros")
    add("--seed", type=int, default=0, help="the seed of the measures that draw at random (default: 0)")
    _add_cores(group)


def _add_timeline(group: _ArgumentGroup, needs_horizon: bool = False) -> None:
    add = group.add_argument
    add(
        "--time",
        metavar="COLUMN",
        help="the dates or numbers that put the rows in order (default: for regression, a column of dates or years)",
    )
    add(
        "--series",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column that names the series, such as a store; repeatable (default: those that make the times unique)",
    )
    meaning = "how many steps ahead forecasts are backtested (default: as far as the history allows)"
    if needs_horizon:
        meaning = "how many steps to forecast, such as 12 for a year of months"
    add("--horizon", type=_horizon, required=needs_horizon, metavar="N", help=meaning)


def _add_cores(group: ArgumentParser | _ArgumentGroup) -> None:
    group.add_argument("--cores", type=int, default=-1, metavar="N", help="threads to use (default: all cores)")


def add_table_options(parser: ArgumentParser, *, columns: bool = True) -> None:
    """Add the options that `shared.read_training` reads."""
    add = parser.add_argument_group("tables").add_argument
    for option, meaning in [
        ("--ignore", "not a feature"),
        ("--use", "a feature, though it looks like an id or free text"),
        ("--category", "a feature whose cells are categories, though they look like numbers or dates"),
        ("--text", "a feature whose words the measure auto uses, whatever it looks like"),
    ]:
        if columns:
            add(option, action="append", default=[], metavar="COLUMN", help=f"{meaning}; repeatable")
    add("--gap", action="append", default=[], metavar="VALUE", help="a cell that marks a gap, such as -999; repeatable")
    add(
        "--number",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column of numbers, in which every other cell is a gap; repeatable",
    )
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


def _add_warm_up(parser: ArgumentParser) -> None:
    parser.add_argument("--measure", action="append", metavar="NAME", help="as for predict; repeatable (default: auto)")
    _add_cores(parser)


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


def _horizon(text: str) -> int:
    with suppress(ValueError):
        if 1 <= int(text) <= _MOST_STEPS:
            return int(text)
    raise ArgumentTypeError(f"must be a whole number of steps from 1 to {_MOST_STEPS:,}, such as 12; got {text!r}")


def _quantiles(text: str) -> list[float]:
    return [_level(share) for share in text.split(",")]


def _range(text: str) -> tuple[float | None, float | None]:
    with suppress(ValueError):
        low, high = (float(end) if end.strip() else None for end in text.split(","))
        if (-inf if low is None else low) < (inf if high is None else high):
            return low, high
    raise ArgumentTypeError(f"must be a lower and a higher number, such as 1,5 or 0, for no upper limit; got {text!r}")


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
