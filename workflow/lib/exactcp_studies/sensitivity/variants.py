"""The two graphs that the study compares, and the two modes in which it runs."""

from dataclasses import dataclass

GRAPHS = {"kmst": "k-MST", "knn": "k-NN"}


@dataclass(frozen=True)
class Mode:
    """Which faults of the original study a run repeats."""

    padded_rows_weigh_one: bool
    skips_second_neighbour: bool
    knn_head_start: bool


MODES = {
    "published": Mode(padded_rows_weigh_one=True, skips_second_neighbour=True, knn_head_start=True),
    "corrected": Mode(padded_rows_weigh_one=False, skips_second_neighbour=False, knn_head_start=False),
}
