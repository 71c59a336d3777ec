"""Whatever a study declares reaches the report."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from exactcp_studies.files import write_text
from exactcp_studies.planning.report import Report
from planned_run import plan
from workflow_runner import CHECKOUT


@pytest.fixture
def run(tmp_path):
    return plan(output_dir=str(tmp_path))


def required(report):
    return {path for target in report.targets() for path in target(None)}


def test_every_rule_file_and_caption_belongs_to_a_study(run):
    rules = {path.stem for path in (CHECKOUT / "workflow" / "rules").iterdir()}
    assert rules == {"common", "data", "report", *run.studies}
    captions = {path.stem for path in (CHECKOUT / "workflow" / "report").iterdir()}
    assert captions == {"workflow", "claims", *(Path(path).stem for path in Report(run, ()).captions)}


def test_rule_files_define_no_functions():
    for path in (CHECKOUT / "workflow" / "rules").iterdir():
        assert not re.search(r"^def ", path.read_text("utf-8"), re.MULTILINE), path


def test_the_report_waits_for_every_study_that_is_run(run):
    everything = Report(run, asked=list(run.studies))
    assert {exhibit["stage"] for exhibit in everything.exhibits} == set(run.studies)
    files = {path for exhibit in everything.exhibits for path in exhibit["files"].values()}
    assert required(everything) == files | set(everything.claim_files)


def test_a_study_that_runs_by_name_is_watched_and_not_required(run):
    report, table = Report(run, asked=["all"]), f"{run.results}/tables/benchmark.csv"
    assert table not in required(report) | report.optional_files(None).keys()
    write_text(table, "")
    assert table in report.optional_files(None)


def test_the_exhibits_of_a_missing_data_set_are_not_required(run):
    figure = f"{run.figures}/comparison/sizes_mnist_shuffled.png"
    assert figure in required(Report(run, ()))
    write_text(f"{run.results}/downloads/mnist.json", '{"missing": "No network.", "attempt": 0}')
    assert figure not in required(Report(run, ()))


@pytest.mark.slow
def test_planning_needs_only_what_snakemake_needs():
    absent = ["numpy", "pandas", "scipy", "sklearn", "numba", "narwhals", "joblib", "matplotlib", "pyarrow", "tqdm"]
    program = f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
sys.path[:] = {sys.path}
from pathlib import Path
import yaml
from exactcp_studies.planning.report import Report, Run
run = Run(yaml.safe_load(Path("config.yaml").read_bytes()), Path.cwd(), print)
print(Report(run, ()).page, *run.studies["comparison"].measures("diabetes"))
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=CHECKOUT, text=True)
    assert output.startswith("results/report.html knn_regression ridge_regression")
