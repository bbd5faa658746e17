"""Reading an image between its pixels: resizing, sampling on a grid, and deformable convolution."""

import math
from typing import Sequence

from ...spec.call import Call
from ..formula import Array, along, attribute, integers, require, sequence
from ..lazy import numpy
from .convolutions import Window, spread, window_of, with_bias


def up_sampling(call: Call, *inputs: Array) -> Array:
    scale = attribute(call, "scale")
    if attribute(call, "sample_type") == "bilinear":
        x, weight = inputs
        window = Window(weight.shape[2:], (scale, scale), (1, 1), (scale // 2, scale // 2))
        return spread(x, weight, window, x.shape[1], (0, 0))
    height, width = (n * scale for n in inputs[0].shape[2:])
    parts = [x.repeat(height // x.shape[2], 2).repeat(width // x.shape[3], 3) for x in inputs]
    return (
        sum(parts) if attribute(call, "multi_input_mode", "concat") == "sum" else numpy.concatenate(parts, 1)
    )


def _stretched(x: Array, axis: int, size: int, aligns_corners: bool) -> Array:
    """Return `x` with one axis resized by linear interpolation."""
    n = x.shape[axis]
    centres = (numpy.arange(size) + 0.5) * n / size - 0.5
    places = numpy.linspace(0, n - 1, size) if aligns_corners else centres.clip(0, n - 1)
    low, share = integers(places), along(places % 1, axis, x.ndim)
    return x.take(low, axis) * (1 - share) + x.take(low + 1, axis, mode="clip") * share


def _resized_length(call: Call, side: str, n: int) -> int:
    mode, scale = attribute(call, "mode", "size"), attribute(call, f"scale_{side}", None)
    if mode == "size":
        # The scale is a float32, and whether 10 * 0.7 reaches 7 depends on that.
        return attribute(call, side, 1) if scale is None else int(numpy.float32(scale) * numpy.float32(n))
    odd = n % 2
    return {
        "to_even_down": n - odd,
        "to_even_up": n + odd,
        "to_odd_down": n - 1 + odd,
        "to_odd_up": n + 1 - odd,
    }[mode]


def bilinear_resize(call: Call, x: Array, *like: Array) -> Array:
    scales = [attribute(call, f"scale_{side}", None) for side in ("height", "width")]
    require(scales.count(None) != 1, "releases differ where only one side has a scale")
    aligns_corners = attribute(call, "align_corners", True)
    for axis, side in ((2, "height"), (3, "width")):
        size = like[0].shape[axis] if like else _resized_length(call, side, x.shape[axis])
        require(aligns_corners or size > 1, "libraries differ on where a lone pixel lies")
        x = _stretched(x, axis, size, aligns_corners)
    return x


def image_resize(call: Call, x: Array) -> Array:
    require(attribute(call, "interp", 1) == 1, "the interpolation is not bilinear")
    require(call.inputs[0].dtype.startswith("float"), "OpenCV resizes integers in fixed point")
    size, (height, width) = sequence(call, "size"), x.shape[-3:-1]
    if len(size) == 1 and attribute(call, "keep_ratio", False):
        size = tuple(n * size[0] // min(height, width) for n in (width, height))
    return _stretched(_stretched(x, -3, size[-1], False), -2, size[0], False)


def _sampled(x: Array, rows: Array, columns: Array) -> Array:
    """Return each image's channels at its own places, by bilinear interpolation with zeros all around."""
    samples, y = along(numpy.arange(len(x)), 0, rows.ndim), 0
    for row in (numpy.floor(rows), numpy.floor(rows) + 1):
        for column in (numpy.floor(columns), numpy.floor(columns) + 1):
            inside = (row >= 0) & (row < x.shape[2]) & (column >= 0) & (column < x.shape[3])
            share = inside * (1 - abs(rows - row)) * (1 - abs(columns - column))
            y = y + share[..., None] * x[samples, :, integers(row * inside), integers(column * inside)]
    return numpy.moveaxis(y, -1, 1)


def bilinear_sampler(_: Call, x: Array, grid: Array) -> Array:
    return _sampled(x, (grid[:, 1] + 1) * (x.shape[2] - 1) / 2, (grid[:, 0] + 1) * (x.shape[3] - 1) / 2)


def grid_generator(call: Call, x: Array) -> Array:
    is_flow = attribute(call, "transform_type") == "warp"
    height, width = x.shape[2:] if is_flow else sequence(call, "target_shape")
    require(min(height, width) > 1, "a side of one pixel has no scale")
    grid = numpy.stack(numpy.meshgrid(numpy.linspace(-1, 1, width), numpy.linspace(-1, 1, height)))
    if is_flow:
        return grid + x * along(2 / numpy.array([width - 1, height - 1]), 1, 4)
    return numpy.tensordot(x.reshape(-1, 2, 3), numpy.concatenate([grid, numpy.ones((1, height, width))]), 1)


def spatial_transformer(call: Call, x: Array, affine: Array) -> Array:
    require(attribute(call, "sampler_type") == "bilinear", "the sampler is not bilinear")
    return bilinear_sampler(call, x, grid_generator(call, affine))


def _bin_weights(start: float, size: float, bins: int, samples: int, pixels: int) -> Array:
    """Return, along one side of a region, how much each pixel counts in each bin."""
    is_doubtful = samples <= 0 and 0 < abs(size / bins - round(size / bins)) < 1e-4
    samples = samples if samples > 0 else math.ceil(size / bins)
    places = start + (numpy.arange(bins * samples) + 0.5) * size / (bins * samples)
    is_doubtful |= (abs(abs(places - (pixels - 1) / 2) - (pixels + 1) / 2) < 1e-4).any()
    require(samples > 0 and not is_doubtful, "rounding decides which samples count")
    shares = numpy.maximum(1 - abs(places.clip(0, pixels - 1)[:, None] - numpy.arange(pixels)), 0)
    return (shares * ((places >= -1) & (places <= pixels))[:, None]).reshape(bins, samples, pixels).mean(1)


def roi_align(call: Call, x: Array, regions: Array) -> Array:
    require(not attribute(call, "position_sensitive", False), "each bin has channels of its own")
    require((regions[:, 0] >= 0).all(), "releases differ on a region of no image")
    is_aligned, samples, pooled = attribute(call, "aligned", False), attribute(call, "sample_ratio", -1), []
    for region in regions:
        corners = region[1:].reshape(2, 2)[:, ::-1] * attribute(call, "spatial_scale") - 0.5 * is_aligned
        sizes = numpy.maximum(corners[1] - corners[0], 0 if is_aligned else 1)
        sides = zip(corners[0], sizes, sequence(call, "pooled_size"), x.shape[2:])
        rows, columns = (_bin_weights(start, size, bins, samples, n) for start, size, bins, n in sides)
        pooled.append(rows @ x[int(region[0])] @ columns.T)
    return numpy.stack(pooled)


def _deformed(call: Call, x: Array, offsets: Array, masks: Sequence[Array], weight: Array) -> Array:
    """Return a convolution whose taps are moved by the offsets, and weighed by the mask if there is one."""
    window, groups, places = window_of(call), attribute(call, "num_group", 1), offsets.shape[2:]
    images = x.reshape(len(x) * attribute(call, "num_deformable_group", 1), -1, *x.shape[2:])
    offsets, y = offsets.reshape(len(images), *window.kernel, 2, *places), 0
    for tap in numpy.ndindex(*window.kernel):
        starts = numpy.multiply(tap, window.dilate) - window.pad
        grid = numpy.indices(places) * along(numpy.array(window.stride), 0, 3) + along(starts, 0, 3)
        rows, columns = (offsets[:, tap[0], tap[1]] + grid).swapaxes(0, 1)
        if masks:
            share = masks[0].reshape(len(images), *window.kernel, *places)[:, tap[0], tap[1]]
        else:
            # The first version of the layer does not fade out at the border: it holds the last pixel.
            share = (rows >= 0) & (rows < x.shape[2]) & (columns >= 0) & (columns < x.shape[3])
            rows, columns = rows.clip(0, x.shape[2] - 1), columns.clip(0, x.shape[3] - 1)
        pixels = (_sampled(images, rows, columns) * share[:, None]).reshape(
            len(x), groups, weight.shape[1], -1
        )
        y = y + weight[(..., *tap)].reshape(groups, -1, weight.shape[1]) @ pixels
    return numpy.reshape(y, (len(x), len(weight), *places))


def deformable_convolution(call: Call, x: Array, offsets: Array, weight: Array, *bias: Array) -> Array:
    return with_bias(call, _deformed(call, x, offsets, [], weight), bias)


def modulated_convolution(
    call: Call, x: Array, offsets: Array, mask: Array, weight: Array, *bias: Array
) -> Array:
    return with_bias(call, _deformed(call, x, offsets, [mask], weight), bias)
