"""The entries of the config's `datasets`, which several studies draw on."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exactcp_studies.downloads import RemoteFile
from exactcp_studies.planning.config import Config, InvalidConfig, unknown_keys
from exactcp_studies.planning.measures import library_is_installed

_BUILTIN_TASKS = {"digits": "classification", "mnist": "classification", "diabetes": "regression"}
# SHA-256 of the unpacked files, since mirrors gzip them differently.
_MNIST_FILES = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


class Datasets:
    def __init__(self, config: Config, results: str) -> None:
        self._config, self._results = config, results
        self.entries: dict[str, dict[str, Any]] = config["datasets"]
        self.names = [name for name in self.entries if name not in config["comparison"]["skip"]]
        self.on_mnist = [name for name in self.names if self.entries[name].get("builtin") == "mnist"]
        self._tasks: dict[str, str] = {}

    def problems(self) -> Iterator[str]:
        yield from unknown_keys(self._config["comparison"]["skip"], self.entries, ["comparison", "skip"])
        for name in self.names:
            entry = self.entries[name]
            if ("builtin" in entry) == ("file" in entry):
                yield f"datasets.{name}: give either `builtin` or `file`. To add a table, use a new name."
            if name.lower() in _BUILTIN_TASKS and entry.get("builtin") != name.lower():
                yield f"datasets.{name}: this name is kept for the built-in data set."
            if "test_file" in entry and "test_size" in entry:
                yield f"datasets.{name}: give either `test_file` or `test_size`."
            for path in self.tables(name):
                if not Path(path).is_file():
                    yield f"datasets.{name}: there is no file {path!r} (paths start from the working directory)."

    def prepared(self, name: str) -> str:
        """The file of a data set's training and test rows."""
        return f"{self._results}/data/{name}.npz"

    def source(self, name: str) -> dict[str, Any]:
        """The part of an entry that decides its rows."""
        return {
            key: value for key, value in self.entries[name].items() if key not in ("measures", "shards", "most_rows")
        }

    def tables(self, name: str) -> list[str]:
        """The user's files that a data set is read from."""
        entry = self.entries[name]
        return [str(Path(entry[key]).expanduser()) for key in ("file", "test_file") if key in entry]

    def is_random_split(self, name: str) -> bool:
        entry = self.entries[name]
        has_own_split = "test_file" in entry or entry.get("builtin") == "mnist"
        return not has_own_split or entry.get("shuffle", False) or "test_size" in entry

    def task(self, name: str) -> str:
        if name not in self._tasks:
            entry = self.entries[name]
            self._tasks[name] = _BUILTIN_TASKS.get(entry.get("builtin", "")) or entry.get("task") or self._read(name)
        return self._tasks[name]

    def mnist_files(self) -> list[RemoteFile]:
        mirrors = self._config["downloads"]["mnist_mirrors"]
        return [
            RemoteFile("mnist", name, sha256, [posixpath.join(url, f"{name}.gz") for url in mirrors])
            for name, sha256 in _MNIST_FILES.items()
        ]

    def _read(self, name: str) -> str:
        """Find the task in the table itself. It decides which jobs there are, so it cannot wait for one."""
        if not library_is_installed():
            raise InvalidConfig([f"datasets.{name}: give `task`, since only Snakemake is here to read the table."])
        from exactcp_studies.preparation import read_training_table

        try:
            return str(read_training_table(self.entries[name]).task)
        except ValueError as error:
            problem = f"datasets.{name}: {error}"
        # Outside the handler, or Snakemake would print the reader's traceback too.
        raise InvalidConfig([problem])
