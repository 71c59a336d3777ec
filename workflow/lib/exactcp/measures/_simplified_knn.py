"""The k-nearest-neighbours measure that looks at an example's own label alone."""

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp.measures._nearness import NearnessMeasure


class SimplifiedKNN(NearnessMeasure):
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

    _n_lists = 1
    _needs_two_classes = False

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        return self._near(self._distances(bag.X, x)[bag.y == label])
