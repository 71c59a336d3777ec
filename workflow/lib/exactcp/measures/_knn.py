"""The k-nearest-neighbours measure."""

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._search.moves import ratio, ratios
from exactcp._search.search import NeighbourSearch
from exactcp._search.summaries import means_inside, means_outside
from exactcp.measures._mean_distance import MeanDistanceMeasure


class KNN(MeanDistanceMeasure):
    """How much nearer an example is to other labels than to its own.

    The score is ``near(same label) / near(other labels)``, where ``near`` is the mean distance to the k
    nearest: to all where there are fewer, and ∞ where there are none. 0/0 is 1 and a/0 is ∞.

    Parameters
    ----------
    k : int, default=15
        The number of neighbours. With 1 this is the nearest-neighbour measure.
    metric : str or callable, default="euclidean"
        "euclidean" and "cosine" take the fast path. scikit-learn's other metrics, and a symmetric function
        of two rows, are exact but measure every pair.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> model = FullConformalClassifier(KNN(k=1)).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict_p([[0.4]])
    array([[0.8, 0.2]])
    """

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        distances = self._distances(bag.X, x)
        return ratio(self._near(distances[bag.y == label]), self._near(distances[bag.y != label]))

    def _lists(self, search: NeighbourSearch, k: int, n_jobs: int) -> Floats:
        return search.of_members(k, n_jobs, outside=True).distances

    def _of_means(self, *means: Floats) -> Floats:
        return ratios(*means)

    def _of_nearest(self, nearest: Floats, k: int) -> Floats:
        return ratios(means_inside(nearest, k), means_outside(nearest, k))
