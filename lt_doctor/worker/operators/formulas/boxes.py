"""The boxes of a detector: anchors, overlaps, matching, coding and suppression."""

from typing import Tuple

from ...spec.call import Call
from ..formula import Array, attribute, integers, require, sequence
from ..lazy import numpy

# An overlap this near its threshold may fall on either side of it in float32.
_TOO_CLOSE = 1e-5


def _converted(boxes: Array, source: str, target: str) -> Array:
    """Return boxes in another format: "corner" is two corners, and "center" a centre and a size."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if source == target:
        return boxes
    if target == "corner":
        return numpy.concatenate([first - second / 2, first + second / 2], -1)
    return numpy.concatenate([(first + second) / 2, second - first], -1)


def _area(low: Array, high: Array) -> Array:
    return numpy.maximum(high - low, 0).prod(-1)


def _overlap(a: Array, b: Array) -> Array:
    """Return the intersection over the union of boxes that are given by their corners."""
    shared = _area(numpy.maximum(a[..., :2], b[..., :2]), numpy.minimum(a[..., 2:], b[..., 2:]))
    union = _area(a[..., :2], a[..., 2:]) + _area(b[..., :2], b[..., 2:]) - shared
    return shared / numpy.where(shared > 0, union, 1)


def anchors(call: Call, x: Array) -> Array:
    (height, width), sizes, ratios = x.shape[2:], sequence(call, "sizes", [1]), sequence(call, "ratios", [1])
    steps, offsets = sequence(call, "steps", (-1, -1)), sequence(call, "offsets", (0.5, 0.5))
    steps = steps if min(steps) > 0 else (1 / height, 1 / width)
    rows, columns = (
        (numpy.arange(n) + offset) * step for n, offset, step in zip(x.shape[2:], offsets, steps)
    )
    kinds = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    halves = (
        numpy.array([(size * ratio**0.5 * height / width, size / ratio**0.5) for size, ratio in kinds]) / 2
    )
    centres = numpy.stack(numpy.meshgrid(columns, rows), -1)[:, :, None]
    boxes = numpy.concatenate([centres - halves, centres + halves], -1).reshape(1, -1, 4)
    return boxes.clip(0, 1) if attribute(call, "clip", False) else boxes


def iou(call: Call, lhs: Array, rhs: Array) -> Array:
    a, b = (_converted(boxes, attribute(call, "format", "corner"), "corner") for boxes in (lhs, rhs))
    return _overlap(a.reshape(*a.shape[:-1], *[1] * (b.ndim - 1), 4), b)


def encode(
    _: Call, samples: Array, matches: Array, priors: Array, truths: Array, means: Array, stds: Array
) -> Tuple[Array, Array]:
    is_positive = (samples > 0.5)[..., None]
    matched = truths[numpy.arange(len(truths))[:, None], integers(matches * is_positive[..., 0])]
    prior, truth = _converted(priors, "corner", "center"), _converted(matched, "corner", "center")
    shift, growth = (
        (truth[..., :2] - prior[..., :2]) / prior[..., 2:],
        numpy.log(truth[..., 2:] / prior[..., 2:]),
    )
    codes = (numpy.concatenate([shift, growth], -1) - means) / stds
    return numpy.where(is_positive, codes, 0), is_positive.repeat(4, -1)


def decode(call: Call, codes: Array, priors: Array) -> Array:
    require(attribute(call, "clip", -1) <= 0, "releases differ on whether `clip` bounds a size or its log")
    prior = _converted(priors, attribute(call, "format", "center"), "center")
    codes = codes * [attribute(call, f"std{at}", 1) for at in range(4)]
    centre, size = (
        prior[..., :2] + codes[..., :2] * prior[..., 2:],
        numpy.exp(codes[..., 2:]) * prior[..., 2:],
    )
    return _converted(numpy.concatenate([centre, size], -1), "center", "corner")


def _survivors(call: Call, rows: Array) -> Array:
    """Return the rows of one image that no better box suppresses, the best first."""
    start, id_at = attribute(call, "coord_start", 2), attribute(call, "id_index", -1)
    scores, most = rows[:, attribute(call, "score_index", 1)], attribute(call, "topk", -1)
    is_valid = scores > numpy.dtype(call.inputs[0].dtype).type(attribute(call, "valid_thresh", 0))
    if id_at >= 0:
        is_valid &= rows[:, id_at] != attribute(call, "background_id", -1)
    rows = rows[is_valid][numpy.argsort(-scores[is_valid], kind="stable")[: most if most > 0 else None]]
    source, threshold = attribute(call, "in_format", "corner"), attribute(call, "overlap_thresh", 0.5)
    corners, alive = _converted(rows[:, start : start + 4], source, "corner"), numpy.ones(len(rows), bool)
    by_class = id_at >= 0 and not attribute(call, "force_suppress", False)
    classes = integers(rows[:, id_at]) if by_class else numpy.zeros(len(rows))
    for at in range(len(rows)):
        if alive[at]:
            rivals = at + 1 + numpy.flatnonzero(alive[at + 1 :] & (classes[at + 1 :] == classes[at]))
            overlaps = _overlap(corners[at], corners[rivals])
            require((abs(overlaps - threshold) > _TOO_CLOSE).all(), "an overlap is at the threshold")
            alive[rivals[overlaps > threshold]] = False
    rows, target = rows[alive], attribute(call, "out_format", "corner")
    require(source == target or (rows[:, start] >= 0).all(), "MXNet takes a negative box for padding")
    rows[:, start : start + 4] = _converted(rows[:, start : start + 4], source, target)
    return rows


def suppress(call: Call, x: Array) -> Array:
    require(
        call.inputs[0].dtype != "float16", "float16 cannot tell which side of the threshold an overlap is"
    )
    y = numpy.full(x.shape, -1.0)
    for image in numpy.ndindex(*x.shape[:-2]):
        rows = _survivors(call, x[image])
        y[image][: len(rows)] = rows
    return y


def match(call: Call, scores: Array) -> Tuple[Array, Array]:
    """Return the column of each row and the row of each column, pairing the best scores first."""
    require(attribute(call, "topk", -1) <= 0, "the number of matches is limited")
    sign = -1 if attribute(call, "is_ascend", False) else 1
    threshold = sign * numpy.dtype(call.inputs[0].dtype).type(attribute(call, "threshold"))
    of_rows, of_columns = numpy.full(scores.shape[:-1], -1), numpy.full(scores[..., 0, :].shape, -1)
    for image in numpy.ndindex(*scores.shape[:-2]):
        left = sign * scores[image]
        while left.max() > threshold:
            row, column = numpy.unravel_index(left.argmax(), left.shape)
            of_rows[image][row], of_columns[image][column] = column, row
            left[row] = left[:, column] = -numpy.inf
    return of_rows, of_columns
