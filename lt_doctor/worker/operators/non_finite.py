"""The advice for operators that make NaN or an infinity of finite numbers. Their entries share it."""

from .entry import Cures

LOGARITHM = Cures(
    for_non_finite="Keep the input of each log on that line above 0, as in log(x + 1e-12). After a sigmoid "
    "or a softmax, use SigmoidBinaryCrossEntropyLoss or log_softmax on the scores instead."
)
ROOT = Cures(
    for_non_finite="Keep what is under the root above 0, since its slope there is infinite: add a small "
    "number, as in sqrt(x + 1e-12)."
)
DIVISION = Cures(
    for_non_finite="Keep the divisor away from 0: add a small number to it. For a softmax, use the operator, "
    "which subtracts each row's own maximum."
)
EXPONENTIAL = Cures(
    for_non_finite="Clip its input, or subtract each row's maximum first. For a softmax, use the operator."
)
POWER = Cures(for_non_finite="Keep its base above 0, unless the exponent is a whole number of at least 1.")
WITHIN_ONE = Cures(
    for_non_finite="Clip its input to just inside its range, as in clip(x, -1 + 1e-6, 1 - 1e-6)."
)
ABOVE_ONE = Cures(for_non_finite="Keep its input just above 1, as in maximum(x, 1 + 1e-6).")
ANGLE = Cures(for_non_finite="Its slope is undefined where both inputs are 0: add a small number to one.")
PRODUCT = Cures(
    for_non_finite="Its gradient divides by each factor, so keep them away from 0, or add up logarithms "
    "instead."
)
