"""`exactcp evaluate`: cross-validate on a table, and say how well it works."""

from argparse import Namespace
from typing import Any

from sklearn import config_context

from exactcp._cli import shared
from exactcp._cli.output import page_file
from exactcp._cli.suggestion import predict_command
from exactcp._cli.terminal import tell, warnings_kept
from exactcp._cli.trials import findings_of
from exactcp._findings.text import as_text
from exactcp._tabular import LoadedTable
from exactcp._tabular.files import STANDARD_STREAM
from exactcp.measures import MEASURES


def evaluate(options: Namespace) -> None:
    """Print coverage and size for each measure, beside split CP, and write the page if one is asked for."""
    task = shared.task_asked_for(options)
    with page_file(options.report, options.table) as file:
        table = shared.read_training(options.table, options, task, options.measure or ["auto"])
        tell(table.description)
        settings = _options_by_measure(options, table.task)
        estimators = {name: shared.make_estimator(name, own) for name, own in settings.items()}
        with warnings_kept() as cautions:
            findings = findings_of(table, estimators, options, settings)
        command = predict_command(findings, settings[findings.measure])
        if file:
            from exactcp._findings.page import render_page

            measure = estimators[findings.measure].measure
            file.write(render_page(findings, command=command, warnings=cautions, **_about_run(measure, table, options)))
    print(as_text(findings, command))
    if options.report:
        tell(f"the page is in {options.report}")


def _options_by_measure(options: Namespace, task: str | None) -> dict[str, Namespace]:
    """Give each measure those settings of --param that it has. One that none has goes to all, who then refuse it."""
    names = [shared.measure_name(name, task) for name in options.measure or ["auto"]]
    known = {name: MEASURES[name]().get_params(deep=False).keys() for name in names}
    anywhere = set().union(*known.values())
    by_measure = {}
    for name, own in known.items():
        settings = [(setting, value) for setting, value in options.param if setting in own or setting not in anywhere]
        by_measure[name] = Namespace(**vars(options) | {"param": settings})
    return by_measure


def _about_run(measure: Any, table: LoadedTable, options: Namespace) -> dict[str, Any]:
    """Return what the page says of the options."""
    within = []
    if options.mondrian:
        within.append("class")
    if table.group:
        within.append(f"value of {table.group.name}")
    with config_context(print_changed_only=False):
        settings = " ".join(repr(measure).split())
    return {
        "source": table.source if options.table == STANDARD_STREAM else options.table.name,
        "from_input": options.table == STANDARD_STREAM,
        "measure_settings": settings,
        "within": " and ".join(within),
        "ignored": options.ignore,
        "transform": shared.target_scale(options).transform,
        "n_folds": options.folds,
    }
