import numpy as np
import pytest

from exactcp._hooks import kernel
from exactcp_studies.sensitivity.power import RELATIVE_ERROR, rough_power


@kernel
def rough_powers(values, b):
    return np.array([rough_power(value, b) for value in values])


@pytest.mark.parametrize("b", [0.5, 0.8950608779109733, 1.0])
def test_the_error_is_within_its_bound_over_all_of_float32(b):
    values = np.arange(1, 0x7F800000, 1021, dtype=np.int32).view(np.float32)
    np.testing.assert_allclose(rough_powers(values, b), values.astype(float) ** b, rtol=RELATIVE_ERROR)
