"""Convolution and pooling."""

from functools import partial
from typing import Optional, Tuple

from ...spec.call import Call
from ...spec.tensor import Tensor, element_count
from ..attributes import Attributes, count, is_on, numbers
from ..entry import Extent, Inference, Memory, Operator, Shapes, Trait, Weights


def _extent(call: Call, transposed: bool = False) -> Extent:
    (batch, channels, *plane), kernel = call.inputs[0].shape, call.inputs[1].shape[2:]
    attributes, filters = call.attributes, count(call.attributes, "num_filter")
    if attributes.get("layout", "NC")[1] != "C" and attributes["layout"] != "None":
        raise ValueError("the channels come last")
    strides = numbers(attributes, "stride") or (1,) * len(plane)
    pads = numbers(attributes, "pad") or (0,) * len(plane)
    if transposed:
        places = element_count(n * step + size for n, step, size in zip(plane, strides, kernel))
    else:
        places = element_count((n + 2 * pad - 1) // step + 1 for n, pad, step in zip(plane, pads, strides))
    column = max(channels, filters * transposed) * element_count(kernel)
    backward = max(batch * places, filters * element_count(kernel)) if call.train else 1
    return Extent(max(batch * filters, column) * places, max(column, backward))


def _im2col_bytes(attributes: Attributes, image: Tensor, weight: Tensor) -> int:
    """Return the size of one sample's buffer, which has a column of weights for each place of the image."""
    return (
        element_count(image.shape[2:])
        * (weight.dense_bytes // weight.shape[0])
        * count(attributes, "num_group")
    )


def _deconvolution_shapes(attributes: Attributes, inputs: Shapes) -> Tuple[Shapes, Shapes]:
    data, kernel = inputs[0], numbers(attributes, "kernel")
    filters, groups = int(attributes["num_filter"]), int(attributes.get("num_group", 1))
    stride, dilate, pad, adj = (
        numbers(attributes, key) or (default,) * len(kernel)
        for key, default in (("stride", 1), ("dilate", 1), ("pad", 0), ("adj", 0))
    )
    is_channels_last = attributes.get("layout", "").endswith("C")
    lengths = numbers(attributes, "target_shape")
    if not any(lengths):
        lengths = tuple(
            stride[at] * (n - 1) + dilate[at] * (kernel[at] - 1) + 1 - 2 * pad[at] + adj[at]
            for at, n in enumerate(data[1:-1] if is_channels_last else data[2:])
        )
    if is_channels_last:
        return [data, (data[-1], *kernel, filters // groups), (filters,)], [(data[0], *lengths, filters)]
    return [data, (data[1], filters // groups, *kernel), (filters,)], [(data[0], filters, *lengths)]


def _deconvolution_fan_in(_: Call, tensor: Tensor) -> Optional[int]:
    return tensor.elements // tensor.shape[1] if tensor.name == "weight" else None


def _global_pooling_extent(call: Call) -> Extent:
    data = call.inputs[0]
    is_channels_first = call.attributes.get("layout", "NC")[1] in "Co"  # NCHW, or None
    return Extent(terms=data.elements // data.shape[0] // (data.shape[1] if is_channels_first else 1))


def _pooling_extent(call: Call) -> Extent:
    if is_on(call.attributes, "global_pool"):
        return _global_pooling_extent(call)
    return Extent(terms=element_count(numbers(call.attributes, "kernel")))


OPERATORS = (
    Operator(
        "Convolution",
        traits=Trait.WEIGHTED,
        extent=_extent,
        memory=Memory(
            keeps_input=True,
            own_output=True,
            sample_bytes=lambda attributes, _, weight, output: _im2col_bytes(attributes, output, weight),
        ),
    ),
    Operator(
        "Deconvolution",
        traits=Trait.WEIGHTED,
        extent=partial(_extent, transposed=True),
        inference=Inference(_deconvolution_shapes, from_data=True),
        weights=Weights(_deconvolution_fan_in),
        memory=Memory(
            keeps_input=True,
            own_output=True,
            sample_bytes=lambda attributes, data, weight, _: _im2col_bytes(attributes, data, weight),
        ),
    ),
    Operator("Pooling", extent=_pooling_extent, memory=Memory(own_output=True)),
    Operator("_contrib_AdaptiveAvgPooling2D", extent=_global_pooling_extent),
)
