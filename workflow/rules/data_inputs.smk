# The comparison's data sets, as the config describes them.

import posixpath
from functools import cache

DATASETS = config["datasets"]
COMPARED = [name for name in DATASETS if name not in config["comparison"]["skip"]]
BUILTIN_TASKS = {"digits": "classification", "mnist": "classification", "diabetes": "regression"}
# SHA-256 of the unpacked files, since mirrors gzip them differently.
MNIST_FILES = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


def prepared(name):
    return f"{RESULTS}/data/{name}.npz"


def source_of(name):
    """The part of a data set's entry that decides its rows."""
    return {key: value for key, value in DATASETS[name].items() if key not in ("measures", "shards")}


def table_files(name):
    return [str(Path(DATASETS[name][key]).expanduser()) for key in ("file", "test_file") if key in DATASETS[name]]


def dataset_modules(name):
    return modules("studies/datasets.py", *(["_tabular"] if table_files(name) else []))


@cache
def task_of(name):
    entry = DATASETS[name]
    if "builtin" in entry:
        return BUILTIN_TASKS[entry["builtin"]]
    if "task" in entry:
        return entry["task"]
    # The task decides which jobs there are, so it cannot wait for one.
    from exactcp_studies.datasets import read_training_table

    try:
        return read_training_table(entry).task
    except ValueError as error:
        problem = f"datasets.{name}: {error}"
    refuse_config([problem])


def dataset_problems():
    yield from unknown_keys(config["comparison"]["skip"], list(DATASETS), ["comparison", "skip"])
    for name in COMPARED:
        entry = DATASETS[name]
        if ("builtin" in entry) == ("file" in entry):
            yield f"datasets.{name}: give either `builtin` or `file`. To add a table, use a new name."
        if name.lower() in BUILTIN_TASKS and entry.get("builtin") != name.lower():
            yield f"datasets.{name}: this name is kept for the built-in data set."
        if "test_file" in entry and "test_size" in entry:
            yield f"datasets.{name}: give either `test_file` or `test_size`."
        for path in table_files(name):
            if not Path(path).is_file():
                yield f"datasets.{name}: there is no file {path!r} (paths start from the working directory)."


def mnist_downloads():
    mirrors = config["downloads"]["mnist_mirrors"]
    return [
        {
            "folder": "mnist",
            "name": name,
            "sha256": sha256,
            "urls": [posixpath.join(url, f"{name}.gz") for url in mirrors],
        }
        for name, sha256 in MNIST_FILES.items()
    ]


refuse_config(dataset_problems())
if on_mnist := [name for name in COMPARED if DATASETS[name].get("builtin") == "mnist"]:
    add_download("mnist", mnist_downloads(), used_by=on_mnist)
