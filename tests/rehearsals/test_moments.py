"""No wheel is known to draw from the wrong distribution, so NumPy's generator stands in for one that does."""

import pytest

numpy = pytest.importorskip("numpy")

from lt_doctor.worker.judge import moments  # noqa: E402


@pytest.mark.parametrize(
    ("mean", "deviation", "said"),
    [(2, 3, None), (2.9, 3, "the mean"), (2, 9, "the variance"), (2, 2, "the variance")],
)
def test_draws_are_set_against_their_distribution(mean, deviation, said):
    random = numpy.random.RandomState(0)
    found = moments.mismatch(lambda: random.normal(mean, deviation, 1000), 2, 9)
    assert (found and found.split(" of ")[0]) == said
