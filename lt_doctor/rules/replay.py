"""What a replay finds that is no fault of one install alone."""

from __future__ import annotations

from .cause import Family

FAMILY = Family()

RESULT_DIFFERS = FAMILY.cause(
    "result.differs",
    "A call gives other results than where it was recorded",
    "Given the same inputs, the two installs disagree, and NumPy does not show this one to be wrong: the "
    "other was, both are right, or there is no formula. It is a warning if both are right, as in a tie.",
    ("Check the model's accuracy on this install, since its weights were learnt from the other results.",),
)
