import pytest

from lt_doctor.units import parse_version, release_of


def test_versions_are_ranked_as_pip_ranks_them():
    ranked = [None, "1.7.0", "1.7.0.post2", "1.10.0", "2.0.0b1", "2.0.0rc1", "2.0.0"]
    assert all(parse_version(earlier) < parse_version(later) for earlier, later in zip(ranked, ranked[1:]))


@pytest.mark.parametrize(
    ("version", "release"),
    [("2.0.0b1", (2, 0)), ("3.6.7+", (3, 6)), ("450.80.02", (450, 80)), ("unknown", ()), (None, ())],
)
def test_a_release_is_the_first_two_numbers(version, release):
    assert release_of(version) == release
