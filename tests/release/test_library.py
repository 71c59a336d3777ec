"""A program written against the latest release gets the same results."""

import pytest

from release import cases
from release.recorded import assert_same, case, recorded

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
SIGNATURES, RESULTS = recorded("signatures"), recorded("estimators", cases.FIRST)

# The changelog has the step for each of these.
NEW_DEFAULTS = {("predict_cdf", "tau"): "None"}


def test_every_released_call_is_still_valid():
    present = cases.signatures()
    assert SIGNATURES.keys() <= present.keys()
    for name, released in SIGNATURES.items():
        method = name.rpartition(".")[2]
        released = [[each, kind, NEW_DEFAULTS.get((method, each), default)] for each, kind, default in released]
        by_position = [parameter for parameter in released if parameter[1] in POSITIONAL]
        assert present[name][: len(by_position)] == by_position, name
        assert all(parameter in present[name] for parameter in released), name
        added = [parameter for parameter in present[name] if parameter not in released]
        assert all(default is not None or kind.startswith("VAR_") for _, kind, default in added), name


@pytest.mark.slow
@pytest.mark.parametrize("name", [case(name) for name in cases.ESTIMATORS])
def test_an_estimator_gives_the_released_results(name):
    assert_same(cases.answers(cases.ESTIMATORS[name]()), RESULTS[name])


@pytest.mark.parametrize("name", [case(name) for name in cases.STORED if not name.startswith("unseeded")])
def test_a_longer_use_gives_the_released_results(name):
    build, ask = cases.STORED[name]
    assert_same(ask(build()), RESULTS[name])


def test_the_functions_give_the_released_results():
    assert_same(cases.function_results(), recorded("functions"))
