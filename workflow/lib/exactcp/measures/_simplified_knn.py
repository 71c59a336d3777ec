"""The k-nearest-neighbours measure that looks at an example's own label alone."""

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._search.search import NeighbourSearch
from exactcp._search.summaries import means_inside
from exactcp.measures._mean_distance import MeanDistanceMeasure


class SimplifiedKNN(MeanDistanceMeasure):
    """How far an example is from others with its label.

    The score is the mean distance to the k nearest examples of the same label: to all of them where there
    are fewer, and ∞ where there are none. It needs one class only, so it also detects anomalies.

    Parameters
    ----------
    k : int, default=15
        The number of neighbours.
    metric : str or callable, default="euclidean"
        As for `KNN`.

    Examples
    --------
    >>> from exactcp import ConformalAnomalyDetector
    >>> ConformalAnomalyDetector(SimplifiedKNN(k=1)).fit([[0], [1], [2], [3]]).predict_p([[1.5], [9]])
    array([1. , 0.2])
    """

    _needs_two_classes = False

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        return self._near(self._distances(bag.X, x)[bag.y == label])

    def _lists(self, search: NeighbourSearch, k: int, n_jobs: int) -> Floats:
        return search.of_members(k, n_jobs).distances

    def _of_means(self, *means: Floats) -> Floats:
        return means[0]

    def _of_nearest(self, nearest: Floats, k: int) -> Floats:
        return means_inside(nearest, k)
