"""How UMAP layouts of k-MST and k-NN graphs, and full k-NN CP, depend on k (docs/sensitivity.md)."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from exactcp_studies.downloads import RemoteFile
from exactcp_studies.planning.availability import Download
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


def _figure(name: str, title: str) -> Figure:
    return Figure(f"sensitivity/{name}", title, caption=f"sensitivity_{name.removesuffix('_{dataset}')}")


class Sensitivity(Study):
    title = "Sensitivity to k"
    position = 50
    exhibits = (
        Table("sensitivity", "Sortedness of k-MST and k-NN layouts, beside the published values"),
        _figure("by_dataset", "Sortedness against k"),
        _figure("smoothed_scaled", "Scaled sortedness, smoothed over data sets"),
        _figure("smoothed", "Sortedness, smoothed over data sets"),
        _figure("s_delta", "Sensitivity to a change of k"),
        _figure("binned", "Sortedness in bins of k"),
        _figure("layouts_{dataset}", "Layouts of {dataset}"),
        _figure("fuzziness", "Fuzziness of full k-NN CP against k"),
        Table(
            "sensitivity_conformal",
            "How full k-NN CP depends on k",
            keys=["dataset", "n_test", "best_k"],
            deterministic=["best_fuzziness"],
        ),
    )

    @property
    def plan(self) -> dict[str, Any]:
        return {key: self.settings[key] for key in ("largest_k", "segments", "deltas")}

    def problems(self) -> Iterator[str]:
        if self.settings["segments"] > self.settings["largest_k"] - 2:
            yield "sensitivity.segments: there can be at most largest_k − 2."
        yield from unknown_keys(self.settings["datasets"], self.settings["sources"], ["sensitivity", "datasets"])
        others = self.run.datasets
        downloaded = ["mnist", *others.on_mnist] if others.on_mnist else []
        for name in filter(self.settings["sources"].__contains__, self.settings["datasets"]):
            source, where = self.source(name), f"sensitivity.sources.{name}"
            if len({"builtin", "url", "file"} & set(source)) != 1:
                yield f"{where}: give one of `builtin`, `url` and `file`. To add a table, use a new name."
            # Downloads are recorded by name, for all studies together.
            if name in downloaded or ("url" in source and name in others.names):
                yield f"{where}: `datasets` has another data set of this name. Rename one of them."
            if (reason := self._why_absent(name)) and not source.get("optional"):
                yield f"{where}: {reason}"

    def warnings(self) -> list[str]:
        return [f"NOT RUN: {name}. {reason}" for name, reason in self.absent_tables().items()]

    def downloads(self) -> Iterator[Download]:
        for name in self.datasets():
            if url := self.source(name).get("url"):
                file_name = PurePosixPath(urlsplit(url).path).name.removesuffix(".gz")
                yield Download(name, [RemoteFile("manifold", file_name, self.source(name)["sha256"], [url])], [name])

    def datasets(self) -> list[str]:
        return [name for name in self.settings["datasets"] if not self._why_absent(name)]

    def raw_results(self) -> list[str]:
        return [f"{self.folder}/{name}.csv" for name in ("sortedness", "s_delta", "fuzziness")]

    def source(self, name: str) -> dict[str, Any]:
        return self.settings["sources"][name]

    def tables(self, name: str) -> list[str]:
        return [str(Path(self.source(name)["file"]).expanduser())] if "file" in self.source(name) else []

    def absent_tables(self) -> dict[str, str]:
        """The optional tables that the user has not supplied, each with its message."""
        return {name: reason for name in self.settings["datasets"] if (reason := self._why_absent(name))}

    def sweep_jobs(self, names: Iterable[str]) -> list[dict[str, Any]]:
        """The wildcards of each sweep of those data sets that can be had."""
        return [
            {"dataset": name, "mode": mode, "repeat": repeat}
            for name in filter(self.run.availability.has, names)
            for mode in self.settings["modes"]
            for repeat in range(self.settings["repeats"])
        ]

    def sweeps(self, names: Iterable[str]) -> list[str]:
        return [
            f"{self.folder}/sweeps/{job['dataset']}/{job['mode']}-{job['repeat']}.npz" for job in self.sweep_jobs(names)
        ]

    def fuzziness_datasets(self) -> list[str]:
        """The comparison's classification data, without the shuffled copies."""
        data = self.run.datasets
        return [
            name for name in data.names if data.task(name) == "classification" and not data.entries[name].get("shuffle")
        ]

    def available_fuzziness_datasets(self, wildcards: Any) -> list[str]:
        return list(filter(self.run.availability.has, self.fuzziness_datasets()))

    def fuzziness_curves(self, wildcards: Any) -> list[str]:
        return [f"{self.folder}/conformal/{name}.csv" for name in self.available_fuzziness_datasets(wildcards)]

    def _why_absent(self, name: str) -> str | None:
        for path in self.tables(name):
            if not Path(path).is_file():
                return f"There is no file {path!r}; set sensitivity.sources.{name}.file to your table."
        return None
