"""The memory that a level of `check` may take."""

import pytest

from lt_doctor.commands.check import policy_for
from lt_doctor.units import GIB


@pytest.mark.parametrize(
    ("level", "usable_bytes", "budget_gib"),
    [("full", 64 * GIB, 32), ("full", 3 * GIB, 2), ("full", None, 2), ("standard", 64 * GIB, 1)],
)
def test_only_the_full_level_takes_more_on_a_larger_box(level, usable_bytes, budget_gib):
    assert policy_for(level, {"memory": {"usable_bytes": usable_bytes}}).budget_bytes == budget_gib * GIB
