"""One repeat of the sweep on one data set: a layout and its sortedness for each graph and k."""

import hashlib
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exactcp_studies.sensitivity.descent import MOST_LAYOUTS
from exactcp_studies.sensitivity.layout import lay_out
from exactcp_studies.sensitivity.neighbours import rank_neighbours
from exactcp_studies.sensitivity.runs import Run, read_runs, write_runs
from exactcp_studies.sensitivity.sortedness import sortedness
from exactcp_studies.sensitivity.variants import GRAPHS, MODES

_CODE = (
    "descent",
    "graphs",
    "kmst",
    "layout",
    "neighbours",
    "power",
    "ranking",
    "runs",
    "sortedness",
    "sweep",
    "variants",
)
# Layouts are quicker when made together, but all their graphs are then in memory.
_MOST_POINTS = 80_000


def sweep(
    X: NDArray, mode: str, ks: Sequence[int], *, epochs: int, seed: int, repeat: int, checkpoints: Path
) -> Iterator[Run]:
    """Yield a run for each k and graph. Each is saved under `checkpoints`, where a later call finds it."""
    neighbours = rank_neighbours(X)
    folder = checkpoints / _fingerprint(neighbours.points, mode, epochs, seed, repeat)
    together = min(MOST_LAYOUTS, _MOST_POINTS // len(neighbours))
    for first in range(0, len(ks), together):
        saved = {(graph, k): folder / f"{graph}-{k}.npz" for k in ks[first : first + together] for graph in GRAPHS}
        for graph in GRAPHS:
            # A seed for each k, so that a run does not depend on which others are made, or when.
            seeds = {
                k: int(np.random.SeedSequence([seed, repeat, k]).generate_state(1)[0])
                for k in ks[first : first + together]
                if not saved[graph, k].exists()
            }
            for k, (positions, edges) in lay_out(neighbours, graph, seeds, MODES[mode], epochs).items():
                score = sortedness(neighbours, positions) if np.isfinite(positions).all() else np.nan
                write_runs(saved[graph, k], [Run(graph, k, score, positions, edges)], seed)
        for path in saved.values():
            yield from read_runs(path)


def _fingerprint(points: NDArray, *settings: object) -> str:
    """Differs whenever the data, the settings or the code do, so that no stale run is resumed."""
    digest = hashlib.sha256(repr((points.shape, settings, version("umap-learn"))).encode())
    digest.update(points.tobytes())
    for module in _CODE:
        digest.update(Path(__file__).with_name(f"{module}.py").read_bytes())
    return digest.hexdigest()[:16]
