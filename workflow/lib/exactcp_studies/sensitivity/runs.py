"""The stored form of the sweep's layouts and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import ArrayLike, NDArray

from exactcp_studies.storage import read_arrays, write_arrays


@dataclass(frozen=True)
class Run:
    """The layout of one graph at one k. Its sortedness is NaN where the layout failed."""

    graph: str
    k: int
    sortedness: float
    positions: NDArray
    edges: NDArray

    def score_only(self) -> "Run":
        return replace(self, positions=self.positions[:0].copy(), edges=self.edges[:0].copy())


def write_runs(path: str | Path, runs: Sequence[Run], seed: int) -> None:
    arrays: dict[str, ArrayLike] = {name: [getattr(run, name) for run in runs] for name in ("graph", "k", "sortedness")}
    for run in runs:
        arrays[f"positions_{run.graph}_{run.k}"] = run.positions
        arrays[f"edges_{run.graph}_{run.k}"] = run.edges
    write_arrays(path, arrays, seed)


def read_runs(path: str | Path) -> list[Run]:
    arrays = read_arrays(path)
    scores = zip(*(arrays[name].tolist() for name in ("graph", "k", "sortedness")), strict=True)
    return [
        Run(graph, k, score, arrays[f"positions_{graph}_{k}"], arrays[f"edges_{graph}_{k}"])
        for graph, k, score in scores
    ]
