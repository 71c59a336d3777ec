import math

import pytest

from exactcp_studies.comparison.claims import comparison_claims
from exactcp_studies.comparison.published import published

MNIST, NN = {"builtin": "mnist"}, {"type": "knn", "k": 1}


def verdicts(random_split=True, **changes):
    row = {"dataset": "mnist", "measure": "nn", "status": "run", "n_train": 60000, "n_test": 10000}
    row |= {"confidence_level": 0.9, "cp_error": 0.102, "fuzziness_welch_p": 1e-9, "icp_fuzziness": 0.6}
    row |= {"cp_fuzziness": 0.5, "published_cp_fuzziness": 0.5, **changes}
    summary = {"task": "classification", "random_split": random_split, "efficiency": [row]}
    return {claim.name: claim.verdict for claim in comparison_claims([summary])}


@pytest.mark.parametrize(
    ("changes", "claim", "verdict"),
    [
        ({"cp_fuzziness": 0.5000001}, "mnist_fuzziness", "confirmed"),
        ({"cp_fuzziness": 0.500001}, "mnist_fuzziness", "not confirmed"),
        ({"status": "not run"}, "mnist_fuzziness", "not run"),
        ({}, "less_fuzzy_mnist", "confirmed"),
        ({"fuzziness_welch_p": 0.02}, "less_fuzzy_mnist", "not confirmed"),
        ({"published_cp_fuzziness": math.nan}, "less_fuzzy_mnist", "not run"),
        ({"published_cp_fuzziness": math.nan}, "less_fuzzy_elsewhere", "confirmed"),
        ({"published_cp_fuzziness": math.nan, "fuzziness_welch_p": 0.2}, "less_fuzzy_elsewhere", "inconclusive"),
        ({"published_cp_fuzziness": math.nan, "fuzziness_welch_p": 0.995}, "less_fuzzy_elsewhere", "not confirmed"),
        ({}, "less_fuzzy_elsewhere", "not tested"),
        (
            {"published_cp_fuzziness": math.nan, "fuzziness_welch_p": 0.995, "n_test": 20},
            "less_fuzzy_elsewhere",
            "not tested",
        ),
        ({}, "valid_on_random_splits", "confirmed"),
        ({"cp_error": 0.116}, "valid_on_random_splits", "not confirmed"),
        ({"cp_error": 0.116, "n_train": 100}, "valid_on_random_splits", "confirmed"),
        ({"cp_error": 0.116, "random_split": False}, "valid_on_random_splits", "not tested"),
    ],
)
def test_verdicts_follow_the_numbers(changes, claim, verdict):
    assert verdicts(**changes)[claim] == verdict


def test_published_values_stand_only_beside_the_papers_data_and_settings():
    assert published({**MNIST, "scaling": "none"}, {**NN, "metric": "euclidean"}).cp_fuzziness > 0
    for source, measure in [
        ({**MNIST, "shuffle": True}, NN),
        ({**MNIST, "scaling": "minmax"}, NN),
        ({"builtin": "digits"}, NN),
        (MNIST, {**NN, "k": 2}),
        (MNIST, {**NN, "metric": "cosine"}),
    ]:
        assert math.isnan(published(source, measure).cp_fuzziness)
