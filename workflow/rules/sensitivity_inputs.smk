# The data sets and jobs of the sensitivity study, as the config describes them.

from pathlib import PurePosixPath
from urllib.parse import urlsplit

SENSITIVITY = config["sensitivity"]
SWEEP_PLAN = {key: SENSITIVITY[key] for key in ("largest_k", "segments", "deltas")}
SWEEP_FILE = f"{RESULTS}/sensitivity/sweeps/{{dataset}}/{{mode}}-{{repeat}}.npz"
FUZZINESS_FILE = f"{RESULTS}/sensitivity/conformal/{{dataset}}.csv"


def sweep_source(name):
    return SENSITIVITY["sources"][name]


def sweep_tables(name):
    return [str(Path(sweep_source(name)["file"]).expanduser())] if "file" in sweep_source(name) else []


def missing_table(name):
    """Why a table that the user supplies cannot be read, if it cannot."""
    for path in sweep_tables(name):
        if not Path(path).is_file():
            return f"There is no file {path!r}; set sensitivity.sources.{name}.file to your table."


def sensitivity_problems():
    if SENSITIVITY["segments"] > SENSITIVITY["largest_k"] - 2:
        yield "sensitivity.segments: there can be at most largest_k − 2."
    yield from unknown_keys(SENSITIVITY["datasets"], list(SENSITIVITY["sources"]), ["sensitivity", "datasets"])
    for name in filter(SENSITIVITY["sources"].__contains__, SENSITIVITY["datasets"]):
        source, where = sweep_source(name), f"sensitivity.sources.{name}"
        if len({"builtin", "url", "file"} & set(source)) != 1:
            yield f"{where}: give one of `builtin`, `url` and `file`. To add a table, use a new name."
        # Downloads are recorded by name, for all stages together.
        if name in DOWNLOAD_OF or ("url" in source and name in COMPARED):
            yield f"{where}: `datasets` has another data set of this name. Rename one of them."
        if missing_table(name) and not source.get("optional"):
            yield f"{where}: {missing_table(name)}"


def add_sweep_download(name):
    source = sweep_source(name)
    if "url" in source:
        file_name = PurePosixPath(urlsplit(source["url"]).path).name.removesuffix(".gz")
        file = {"folder": "manifold", "name": file_name, "sha256": source["sha256"], "urls": [source["url"]]}
        add_download(name, [file])


def sweep_jobs(names):
    """The wildcards of each sweep of those data sets that can be had."""
    return [
        {"dataset": name, "mode": mode, "repeat": repeat}
        for name in filter(is_available, names)
        for mode in SENSITIVITY["modes"]
        for repeat in range(SENSITIVITY["repeats"])
    ]


def sweep_files(names):
    return [SWEEP_FILE.format(**job) for job in sweep_jobs(names)]


def fuzziness_datasets():
    """The comparison's classification data, without the shuffled copies."""
    return [name for name in COMPARED if task_of(name) == "classification" and not DATASETS[name].get("shuffle")]


def download_records(names):
    return [record for name in names for record in download_record(name)]


def sensitivity_modules(*names):
    return modules(*(f"studies/sensitivity/{name}.py" for name in names))


refuse_config(sensitivity_problems())
ABSENT_TABLES = {name: missing_table(name) for name in SENSITIVITY["datasets"] if missing_table(name)}
SWEPT = [name for name in SENSITIVITY["datasets"] if name not in ABSENT_TABLES]
for name in SWEPT:
    add_sweep_download(name)
for name, reason in ABSENT_TABLES.items():
    if workflow.is_main_process:
        logger.warning(f"NOT RUN: {name}. {reason}")
