"""Convolution, deconvolution and pooling, in any number of dimensions."""

from typing import Callable, Iterator, List, NamedTuple, Sequence, Tuple

from ...spec.call import Call
from ...spec.tensor import Shape, element_count
from ..formula import Array, along, attribute, require, sequence
from ..lazy import numpy

# A convolution copies out this many elements of its windows at a time, so that it needs little memory.
_COLUMN_ELEMENTS = 2**21


class Window(NamedTuple):
    """A sliding window. Each field has a number for each spatial axis."""

    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    @property
    def spans(self) -> List[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.kernel, self.dilate)]

    def places(self, lengths: Shape) -> List[int]:
        """Return how many times the window fits along each axis of an image that is already padded."""
        return [(n - span) // step + 1 for n, span, step in zip(lengths, self.spans, self.stride)]

    def taps(self, places: Sequence[int]) -> Iterator[Tuple[Shape, Tuple[object, ...]]]:
        """Yield each position in the kernel, with the index of the pixels that it meets."""
        for tap in numpy.ndindex(*self.kernel):
            steps = zip(tap, self.dilate, self.stride, places)
            yield tap, (..., *(slice(at * gap, at * gap + n * step, step) for at, gap, step, n in steps))


def window_of(call: Call) -> Window:
    kernel = sequence(call, "kernel")
    ones, zeros = (1,) * len(kernel), (0,) * len(kernel)
    window = Window(
        kernel, sequence(call, "stride", ones), sequence(call, "dilate", ones), sequence(call, "pad", zeros)
    )
    require(len(set(map(len, window))) == 1, "the window's attributes differ in length")
    return window


def _in_any_layout(formula: Callable[..., Array]) -> Callable[..., Array]:
    """Return a formula for either layout, from one that wants the channels first."""

    def outputs(call: Call, *inputs: Array) -> Array:
        if not (attribute(call, "layout", None) or "").endswith("C"):
            return formula(call, *inputs)
        moved = (numpy.moveaxis(x, -1, 1) if x.ndim > 1 else x for x in inputs)
        return numpy.moveaxis(formula(call, *moved), 1, -1)

    return outputs


def _padded(x: Array, before: Sequence[int], after: Sequence[int], value: float = 0) -> Array:
    if not any(before) and not any(after):
        return x
    return numpy.pad(x, [(0, 0), (0, 0), *zip(before, after)], "constant", constant_values=value)


def with_bias(call: Call, y: Array, bias: Sequence[Array], no_bias: bool = False) -> Array:
    """Return `y` with the bias added to its channels in place, unless the call has none."""
    if not attribute(call, "no_bias", no_bias):
        y += along(bias[0], 1, y.ndim)
    return y


def _windows(x: Array, window: Window) -> Array:
    """Return a view of the padded images with the axes (sample, channel, *kernel, *place)."""
    require(x.ndim == len(window.kernel) + 2, "the kernel does not fit the data")
    x = _padded(x, window.pad, window.pad)
    strides = [
        step * n for factors in (window.dilate, window.stride) for step, n in zip(x.strides[2:], factors)
    ]
    shape = (*x.shape[:2], *window.kernel, *window.places(x.shape[2:]))
    return numpy.lib.stride_tricks.as_strided(x, shape, (*x.strides[:2], *strides), writeable=False)


@_in_any_layout
def convolution(call: Call, x: Array, weight: Array, *bias: Array) -> Array:
    windows, groups = _windows(x, window_of(call)), attribute(call, "num_group", 1)
    filters, places = weight.reshape(groups, len(weight) // groups, -1), windows.shape[x.ndim :]
    y = numpy.empty((len(x), len(weight), *places))
    rows = max(1, _COLUMN_ELEMENTS * places[0] // element_count(windows.shape[1:]))
    for sample in range(len(x)):
        for row in range(0, places[0], rows):
            part = windows[(sample, *[slice(None)] * (x.ndim - 1), slice(row, row + rows))]
            columns = numpy.ascontiguousarray(part).reshape(groups, filters.shape[2], -1)
            y[sample, :, row : row + rows] = (filters @ columns).reshape(len(weight), -1, *places[1:])
    return with_bias(call, y, bias)


def spread(x: Array, weight: Array, window: Window, groups: int, adj: Sequence[int]) -> Array:
    """Return the sum of a copy of the kernel for each pixel, with the window's padding cut off."""
    lengths = [
        (n - 1) * step + span + more
        for n, step, span, more in zip(x.shape[2:], window.stride, window.spans, adj)
    ]
    y = numpy.zeros((len(x), groups * weight.shape[1], *lengths))
    pixels = x.reshape(len(x), groups, x.shape[1] // groups, -1)
    for tap, met in window.taps(x.shape[2:]):
        filters = weight[(..., *tap)].reshape(groups, -1, weight.shape[1]).swapaxes(1, 2).copy()
        y[met] += (filters @ pixels).reshape(*y.shape[:2], *x.shape[2:])
    return y[(..., *(slice(pad, n - pad) for pad, n in zip(window.pad, lengths)))]


@_in_any_layout
def deconvolution(call: Call, x: Array, weight: Array, *bias: Array) -> Array:
    window, target = window_of(call), sequence(call, "target_shape")
    adj = sequence(call, "adj", [0] * len(window.kernel))
    if any(target):
        sizes = zip(x.shape[2:], window.stride, window.spans, target)
        excess = [(n - 1) * step + span - wanted for n, step, span, wanted in sizes]
        window, adj = window._replace(pad=tuple((n + 1) // 2 for n in excess)), tuple(n % 2 for n in excess)
    return with_bias(
        call, spread(x, weight, window, attribute(call, "num_group", 1), adj), bias, no_bias=True
    )


def im2col(call: Call, x: Array) -> Array:
    windows = _windows(x, window_of(call))
    return windows.reshape(len(x), element_count(windows.shape[1 : x.ndim]), -1)


def col2im(call: Call, x: Array) -> Array:
    window = window_of(call)
    lengths = [n + 2 * pad for n, pad in zip(sequence(call, "output_size"), window.pad)]
    columns = x.reshape(len(x), -1, *window.kernel, *window.places(tuple(lengths)))
    y = numpy.zeros((*columns.shape[:2], *lengths))
    for tap, met in window.taps(window.places(tuple(lengths))):
        y[met] += columns[(slice(None), slice(None), *tap)]
    return y[(..., *(slice(pad, n - pad) for pad, n in zip(window.pad, lengths)))]


def _overhang(call: Call, window: Window, lengths: Shape) -> List[int]:
    """Return how far the last window of a pooling reaches past the padding, along each axis."""
    sizes = [
        (n + 2 * pad, size, step)
        for n, pad, size, step in zip(lengths, window.pad, window.kernel, window.stride)
    ]
    return {
        "valid": [0] * len(sizes),
        "full": [(size - n) % step for n, size, step in sizes],
        "same": [max(0, (n - 1) // step * step + size - n) for n, size, step in sizes],
    }[attribute(call, "pooling_convention", "valid")]


def _pooled(call: Call, x: Array, combine: Array, padding: float, beyond: float) -> Array:
    """Return each window combined by a ufunc, with those values in the padding and beyond it."""
    if attribute(call, "global_pool", False):
        return combine.reduce(x, tuple(range(2, x.ndim)), keepdims=True)
    window = window_of(call)
    require(x.ndim == len(window.kernel) + 2, "the kernel does not fit the data")
    overhang = _overhang(call, window, x.shape[2:])
    x = _padded(_padded(x, window.pad, window.pad, padding), [0] * len(overhang), overhang, beyond)
    first, *others = (x[met] for _, met in window.taps(window.places(x.shape[2:])))
    y = first.copy()
    for pixels in others:
        combine(y, pixels, out=y)
    return y


@_in_any_layout
def pooling(call: Call, x: Array) -> Array:
    require(attribute(call, "output_size", None) is None, "an adaptive pooling")
    kind, ones = attribute(call, "pool_type", "max"), numpy.ones((1, 1, *x.shape[2:]))
    pixels = _pooled(call, ones, numpy.add, 0, 0)
    require(pixels.all(), "a window lies wholly outside the image")
    if kind == "max":
        return _pooled(call, x, numpy.maximum, -numpy.inf, -numpy.inf)
    power = {"sum": 1, "avg": 1, "lp": attribute(call, "p_value", None)}[kind]
    total = _pooled(call, x if power == 1 else x**power, numpy.add, 0, 0)
    if kind == "avg":
        counts_padding = attribute(call, "count_include_pad", None) in (None, True)
        return total / (_pooled(call, ones, numpy.add, 1, 0) if counts_padding else pixels)
    return numpy.sign(total) * abs(total) ** (1 / power)


def adaptive_average(call: Call, x: Array) -> Array:
    sizes = sequence(call, "output_size", [1])
    for axis, size in ((2, sizes[0]), (3, sizes[-1])):
        n = x.shape[axis]
        bins = (range(at * n // size, -(-(at + 1) * n // size)) for at in range(size))
        x = numpy.stack([x.take(pixels, axis).mean(axis) for pixels in bins], axis)
    return x
