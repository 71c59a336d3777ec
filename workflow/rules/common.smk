# What all stages share: where things are, and how a stage hands its results to the report.

import atexit
import json
import os
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

WORKFLOW = Path(workflow.basedir, "workflow")
# Script jobs inherit this path. An installed workflow has no lib/ and uses the installed package.
sys.path.insert(0, str(WORKFLOW / "lib"))
# They put it last, though, where an installed copy of another version would win.
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")])))
PACKAGE = Path(find_spec("exactcp").origin).parent
ENV = str(WORKFLOW.parent / "envs" / "exactcp.yaml")

# Snakemake has left it again by the time the last warning is printed.
WORKING_DIRECTORY = Path.cwd()

SEED = config["seed"]
OUTPUT = Path(config["output_dir"]).expanduser()
RESULTS = str(OUTPUT / "results")
FIGURES = str(OUTPUT / "figures")
LOGS = f"{RESULTS}/logs"

# Filled by the stages' rule files, through the functions below.
EXHIBITS = []
CLAIMS = {}
RAW_RESULTS = []
DOWNLOADS = {}
DOWNLOAD_OF = {}
# The downloads that this run needs, with the number of each one's attempt.
ATTEMPTS = {}


wildcard_constraints:
    dataset=r"[\w-]+",
    measure=r"\w+",


def modules(*names):
    """Files of the package, for `input:`: Snakemake does not follow imports. A folder means all in it."""
    paths = [PACKAGE.parent / f"exactcp_{name}" if name.startswith("studies") else PACKAGE / name for name in names]
    return [str(file) for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]


def core_modules():
    """For `input:`: one file that stands for all of `core_sources()`, which would flood the terminal."""
    return [f"{RESULTS}/core_checksums.json"]


def core_sources():
    """Every module that can change a p-value or the time it takes."""
    others = set(modules("studies", "_cli", "_tabular", "metrics.py", "plots.py", "__main__.py"))
    return [file for file in modules(".") if file not in others]


def add_exhibit(files, shown, name, stage, title, caption, wildcards, **details):
    """Register a figure or table, once for each value of its wildcards, and return its `output:`."""
    caption = str(WORKFLOW / "report" / f"{caption or Path(name).name}.rst")
    for combination in product(*wildcards.values()):
        values = dict(zip(wildcards, combination))
        EXHIBITS.append(
            {
                "name": name.format(**values),
                "stage": stage,
                "title": title.format(**values),
                "caption": caption,
                "files": {kind: path.format(**values) for kind, path in files.items()},
                "download_record": download_record(values.get("dataset")),
                **details,
            }
        )
    flagged = report(files[shown], caption=caption, category=stage.capitalize(), labels={"Result": title})
    return {**files, shown: flagged}


def figure(name, stage, title, caption=None, **wildcards):
    """The outputs `png` and `pdf` of a figure that belongs in the report."""
    files = {kind: f"{FIGURES}/{name}.{kind}" for kind in ("png", "pdf")}
    return add_exhibit(files, "png", name, stage, title, caption, wildcards)


def table(name, stage, title, caption=None, keys=(), deterministic=()):
    """The outputs `csv` and `md` of a table that belongs in the report.

    The `deterministic` columns are compared with the reference run's, in rows that agree in `keys`.
    """
    files = {kind: f"{RESULTS}/tables/{name}.{kind}" for kind in ("csv", "md")}
    details = {"keys": list(keys), "deterministic": list(deterministic)}
    return add_exhibit(files, "csv", name, stage, title, caption, {}, **details)


def claims_file(stage):
    """The output that holds a stage's claims, for the `claims` table."""
    return CLAIMS.setdefault(stage, f"{RESULTS}/{stage}/claims.json")


def raw_result(path):
    """Mark a small file under results/ as worth keeping with the reference run."""
    RAW_RESULTS.append(path)
    return path


def exhibit_files(exhibit):
    """An input function, so that only this exhibit waits for its data set's download."""
    datasets = [Path(record).stem for record in exhibit["download_record"]]
    return lambda wildcards: list(exhibit["files"].values()) if all(map(is_available, datasets)) else []


def stage_outputs(*stages):
    """The figures, tables and claims of these stages, for the `input:` of a target."""
    exhibits = [exhibit_files(exhibit) for exhibit in EXHIBITS if exhibit["stage"] in stages]
    return exhibits + [CLAIMS[stage] for stage in stages if stage in CLAIMS]


def add_download(dataset, files, used_by=()):
    """Register the files of a data set, each a dict with the fields of `studies.downloads.RemoteFile`."""
    if dataset in config["datasets"] and "file" in config["datasets"][dataset]:
        refuse_config([f"datasets.{dataset}: a data set that is downloaded has this name. Choose another."])
    DOWNLOADS[dataset] = files
    DOWNLOAD_OF.update(dict.fromkeys([dataset, *used_by], dataset))


def download_record(dataset):
    """The file that says whether a data set could be had; nothing for one that needs no download."""
    return [f"{RESULTS}/downloads/{DOWNLOAD_OF[dataset]}.json"] if dataset in DOWNLOAD_OF else []


def downloaded(wildcards):
    """The record, for the job that reads the files. Ancient, since a change of mirror changes no result."""
    return [ancient(path) for path in download_record(wildcards.dataset)]


def download_checksums(wildcards):
    """For the `params:` of the job that reads the files."""
    return [file["sha256"] for file in DOWNLOADS.get(DOWNLOAD_OF.get(wildcards.dataset), [])]


def last_download(dataset):
    path = WORKING_DIRECTORY.joinpath(*download_record(dataset))
    return json.loads(path.read_text("utf-8")) if path.is_file() else {"missing": None, "attempt": 0}


def is_available(dataset):
    """Whether a data set can be used. For input functions alone: it waits for the download."""
    if dataset in DOWNLOAD_OF:
        checkpoints.download.get(dataset=DOWNLOAD_OF[dataset])
    return not last_download(dataset)["missing"]


def download_attempt(wildcards):
    """A number that rises, and so reruns a failed download, once another try could end differently."""
    name = wildcards.dataset
    if name not in ATTEMPTS:
        last = last_download(name)
        ATTEMPTS[name] = last["attempt"]
        if last["missing"] and workflow.is_main_process:
            # Imported here because the package takes seconds to load.
            from exactcp_studies.downloads import RemoteFile, within_reach

            timeout = config["downloads"]["timeout"]
            ATTEMPTS[name] += config["downloads"]["required"] or all(
                within_reach(RemoteFile(**file), timeout) for file in DOWNLOADS[name]
            )
    return ATTEMPTS[name]


def warn_of_missing_data():
    for dataset, attempt in ATTEMPTS.items():
        last = last_download(dataset)
        if last["missing"] and last["attempt"] == attempt:
            print(f"\nNOT RUN: {dataset}. {last['missing']}", file=sys.stderr)


# Not `onsuccess`, which a run with nothing to do skips.
if workflow.is_main_process:
    atexit.register(warn_of_missing_data)
