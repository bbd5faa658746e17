"""A job whose shapes change at every step is not rehearsed at every step."""

import random

import pytest

from lt_doctor.commands.run.shape_buckets import ShapeBuckets, bucket_key
from lt_doctor.worker.spec.tensor import Tensor


def rehearsed(shapes, buckets=None):
    """Those of the shapes that are."""
    buckets, found = buckets or ShapeBuckets(), []
    for shape in shapes:
        key = bucket_key("sum", {}, [Tensor(shape=shape)])
        if not (buckets.is_known(key) or buckets.spares(key, shape)):
            buckets.add(key)
            found.append(shape)
    return found


@pytest.mark.parametrize("order", [sorted, list])
def test_ten_thousand_steps_of_varying_length_take_a_few_dozen_rehearsals(order):
    lengths = order(random.Random(0).choices(range(5, 3000), k=10_000))
    assert 4 <= len(rehearsed((32, length) for length in lengths)) <= 40


@pytest.mark.parametrize(
    ("known", "new", "is_spared"),
    [
        ((1000,), (1250,), True),
        ((1000,), (1251,), False),
        ((2**24,), (2**24 + 1,), False),
        ((2**27 + 5,), (2**27 + 4,), True),
        ((2**27 + 5,), (2**27 + 6,), False),
        ((1000, 100), (100, 1000), False),
        ((1000, 100), (1000, 1), False),
    ],
)
def test_a_call_is_spared_only_near_one_that_was_rehearsed(known, new, is_spared):
    first = [(length, *known[1:]) for length in (2, 3, 4)]
    assert (new not in rehearsed([*first, known, new])) == is_spared


def test_the_largest_spared_call_is_kept_for_the_end():
    buckets = ShapeBuckets()
    rehearsed([(length,) for length in (2, 3, 4, 100, 110, 120, 115)], buckets)
    assert (buckets.take_largest(), buckets.take_largest()) == ([(120,)], [])


def test_sizes_in_attributes_are_sizes_and_axes_are_not():
    def family(**attributes):
        return bucket_key("op", attributes, []).family

    assert family(shape="(32, 100)") == family(shape="(32, 700)")
    assert family(axis="0") != family(axis="1")


@pytest.mark.slow
def test_a_job_is_spared_and_its_fault_at_a_later_length_is_still_found(job):
    code = """
        for length in range(100, 400):
            nd.cumsum(nd.ones((2, length)), axis=1).wait_to_read()
        print("spared")
        for length in (10, 11, 12, 13, 14, 2**24 + 10):
            nd.argmax(nd.ones(length), axis=0)
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "spared\n", ["precision.index"])
    assert ran.job["spared_calls"] > 550 and ran.report["workload"]["calls"]["rehearsed"] < 20
