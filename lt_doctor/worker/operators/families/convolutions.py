"""Convolution and pooling."""

from functools import partial
from typing import List, Optional, Tuple

from ...spec.call import Call
from ...spec.probe import Probe
from ...spec.tensor import Tensor, element_count
from ..attributes import Attributes, count, is_on, numbers
from ..entry import Extent, ExtraMemory, Inference, Operator, Shapes, Trait, Weights
from ..formula import Formula
from ..formulas import convolutions as formulas
from ..formulas import resampling
from ..probes import IMAGES, ROW, SIGNALS, closed_form, constant, fixed, in_float16, long_sum, nd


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


# For the probes.
_KERNEL = constant(fixed(1, 1, 1), 2)


def _doubling(operator: str, standard: str = "") -> List[Probe]:
    """Return the probes of a convolution whose kernel is the one number 2."""
    return closed_form(
        operator.lower(),
        nd(operator, "x w", kernel=(1,), num_filter=1, no_bias=True),
        lambda x, i, k: 2 * x[i, 0, k],
        x=SIGNALS,
        w=_KERNEL,
        out=SIGNALS,
        gradients={"x": lambda dy, i, k: 2 * dy[i, 0, k]},
        onednn=True,
        standard=standard,
    )


OPERATORS = (
    Operator(
        "Convolution",
        Formula(formulas.convolution),
        traits=Trait.WEIGHTED,
        extent=_extent,
        memory=ExtraMemory(
            keeps_input=True,
            own_output=True,
            sample_bytes=lambda attributes, _, weight, output: _im2col_bytes(attributes, output, weight),
        ),
        probes=lambda: _doubling("Convolution", standard="axis"),
    ),
    Operator(
        "Deconvolution",
        Formula(formulas.deconvolution),
        traits=Trait.WEIGHTED,
        extent=partial(_extent, transposed=True),
        inference=Inference(_deconvolution_shapes, from_data=True),
        weights=Weights(_deconvolution_fan_in),
        memory=ExtraMemory(
            keeps_input=True,
            own_output=True,
            sample_bytes=lambda attributes, data, weight, _: _im2col_bytes(attributes, data, weight),
        ),
        probes=lambda: _doubling("Deconvolution"),
    ),
    Operator(
        "_contrib_DeformableConvolution _npx_deformable_convolution",
        Formula(resampling.deformable_convolution),
    ),
    Operator(
        "_contrib_ModulatedDeformableConvolution _npx_modulated_deformable_convolution",
        Formula(resampling.modulated_convolution),
    ),
    Operator(
        "Pooling",
        Formula(formulas.pooling),
        extent=_pooling_extent,
        memory=ExtraMemory(own_output=True),
        probes=lambda: [
            *closed_form(
                "pooling",
                nd("Pooling", kernel=(2,), stride=(2,), pool_type="avg"),
                lambda x, i, k: (x[i, 0, 2 * k] + x[i, 0, 2 * k + 1]) / 2,
                x=SIGNALS,
                out=lambda r, c: (r, 1, c // 2),
                multiple=2,
                gradients={"x": lambda dy, i, k: dy[i, 0, k // 2] / 2},
                onednn=True,
                standard="axis",
                seconds=(40, 2),
            ),
            *long_sum("pooling", "Pooling", lambda r, c: [(1, r, c)], global_pool=True, pool_type="avg"),
            *in_float16(
                "pooling", "Pooling", lambda r, c: [(1, r, c)], 2**14, global_pool=True, pool_type="avg"
            ),
        ],
    ),
    Operator(
        "_contrib_AdaptiveAvgPooling2D",
        Formula(formulas.adaptive_average),
        extent=_global_pooling_extent,
        probes=lambda: closed_form(
            "adaptive_avg_pooling",
            nd("contrib.AdaptiveAvgPooling2D", output_size=1),
            lambda x, i: x[i, 0, 0, :].mean(),
            x=IMAGES,
            out=lambda r, c: (r, 1, 1, 1),
            seconds=(6,),
        ),
    ),
    Operator(
        "im2col",
        Formula(formulas.im2col),
        probes=lambda: closed_form(
            "im2col",
            nd("im2col", kernel=(1, 1)),
            lambda x, i, k: x[i, 0, 0, k],
            x=IMAGES,
            out=SIGNALS,
            seconds=(20,),
            also_4g=True,
        ),
    ),
    Operator(
        "col2im",
        Formula(formulas.col2im),
        probes=lambda: closed_form(
            "col2im",
            nd("col2im", kernel=(1, 1), output_size=ROW),
            lambda x, i, m: x[i, 0, m],
            x=SIGNALS,
            out=IMAGES,
            seconds=(20,),
            also_4g=True,
        ),
    ),
    Operator("Convolution_v1 Pooling_v1 Correlation"),
)
