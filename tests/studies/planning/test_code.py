"""Which edits rerun which jobs."""

import re

import pytest

from exactcp_studies.files import write_text
from exactcp_studies.planning.sources import Sources, checksum
from planned_run import plan
from workflow_runner import CHECKOUT

TIMED = ["predict_shard", "time_standard_cp", "time_measure", "time_parallel"]


@pytest.fixture(scope="module")
def run():
    return plan()


def code(run, script, measure=None):
    return {path.relative_to(CHECKOUT / "workflow").as_posix() for path in run.code_files(script, measure)}


def test_imports_are_followed_past_the_modules_that_pass_names_on(tmp_path):
    files = {
        "script.py": "import numpy\nfrom exactcp import Used, module\ndef later():\n    import exactcp.late",
        "exactcp/__init__.py": "from exactcp.used import Thing as Used\nfrom exactcp.unused import Other",
        "exactcp/used.py": "from . import module\nfrom .relative import name\nTABLE = 'table.csv'",
        **dict.fromkeys([f"exactcp/{name}.py" for name in ("module", "late", "relative", "unused")], ""),
        **dict.fromkeys(["exactcp/table.csv", "exactcp/other.csv"], "not Python"),
    }
    for name, text in files.items():
        write_text(tmp_path / name, text)
    reached = Sources(tmp_path).reached_from(tmp_path / "script.py")
    assert {path.stem for path in reached} == {"script", "used", "module", "late", "relative", "table"}

    before = checksum(reached)
    write_text(tmp_path / "exactcp/relative.py", "edited = True")
    assert checksum(reached) != before


def test_every_rule_depends_on_the_code_of_its_own_script():
    rules = "".join(path.read_text("utf-8") for path in (CHECKOUT / "workflow" / "rules").iterdir())
    scripts = re.findall(r'(?:code=RUN.code\("(\w+)"\),\s+)?script:\s+"../scripts/(\w+).py"', rules)
    assert {watched for watched, _ in scripts} == {path.stem for path in CHECKOUT.glob("workflow/scripts/*.py")}
    assert all(watched == script for watched, script in scripts)


@pytest.mark.slow
@pytest.mark.parametrize("script", TIMED)
def test_an_edit_to_one_measure_keeps_the_timings_of_the_others(run, script):
    def rerun_by(file):
        return {name for name in run.config["measures"] if f"lib/exactcp/{file}" in code(run, script, name)}

    assert rerun_by("measures/_kde.py") == {"kde"}
    assert rerun_by("measures/_lssvm.py") == {"lssvm"}
    assert rerun_by("measures/_knn.py") == {"nn", "knn"}
    assert rerun_by("_ridge/primal.py") == {"lssvm", "ridge_regression"}
    assert rerun_by("_conformal/p_values.py") == set(run.config["measures"])


@pytest.mark.parametrize("script", [*TIMED, "sweep_layouts", "make_timing_data"])
def test_an_edit_to_a_plot_a_table_or_the_reader_keeps_the_long_jobs(run, script):
    used = code(run, script, "knn")
    assert "lib/exactcp_studies/storage.py" in used
    assert not [name for name in used if re.search("plots|figure|tables|claims|report|_tabular|_cli|planning", name)]


def test_data_files_and_distant_modules_are_found(run):
    assert "lib/exactcp/plots.py" in code(run, "plot_comparison")
    assert "lib/exactcp_studies/stopwatch.py" in code(run, "run_benchmark")
    assert "lib/exactcp_studies/report/page.html" in code(run, "report")
    assert "lib/exactcp_studies/sensitivity/published.csv" in code(run, "tabulate_sensitivity")
