import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_doctor.engine import limits


@given(st.integers(64, 5 * 10**9))
def test_the_search_finds_any_turn(turn):
    found = limits.search(5 * 10**9 + 1, lambda size, _: size <= turn, exact=lambda size: size)
    assert (found.last_good, found.first_bad, found.note) == (turn, turn + 1, None)


def test_a_result_that_depends_on_threads_or_is_not_monotonic_says_so():
    threaded = limits.search(2**30, lambda size, settings: size <= 2 ** (24 if settings else 25), int)
    assert "thread count" in threaded.note
    patchy = limits.search(2**30, lambda size, _: size <= 2**24 or size == 2**25 + 2, int)
    assert patchy.last_good == 2**25 + 2 or "not monotonic" in patchy.note


def test_a_trial_without_a_verdict_ends_the_search_with_what_is_known():
    found = limits.search(2**33, lambda size, _: True if size < 2**26 else None, int)
    assert found.last_good < 2**26 and found.first_bad == 2**33 and "no verdict" in found.note


@pytest.mark.slow
def test_the_size_guard_of_a_32_bit_build_is_found_to_the_element(cli, mxnet):
    done = cli("probe", "numpy_copy.elements", "--find-limit", "--format=json", "--python", mxnet("1.9.1"))
    report = json.loads(done.stdout)
    assert report["probes"][0]["limit"] == {
        "last_good": 2_147_483_646,
        "first_bad": 2_147_483_647,
        "note": None,
    }
    assert "right up to 2,147,483,646 elements" in report["findings"][0]["evidence"] and done.returncode == 1
