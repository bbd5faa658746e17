"""Resampling of images, regions of them, and the boxes of a detector."""

from ...spec.call import Call
from ...spec.tensor import Shape
from ..attributes import Attributes
from ..common import index_below, mask, moves, multiplies_by, output_shape
from ..entry import Domain, Operator, Shapes, always


def _upsampled(attributes: Attributes, inputs: Shapes) -> Shape:
    (batch, channels, height, width), scale = inputs[0], int(attributes["scale"])
    if attributes["sample_type"] == "nearest" and attributes.get("multi_input_mode") != "sum":
        channels = sum(shape[1] for shape in inputs)
    return (batch, channels, height * scale, width * scale)


def _depth_to_space_shape(attributes: Attributes, inputs: Shapes) -> Shape:
    (batch, depth, height, width), block = inputs[0], int(attributes["block_size"])
    return (batch, depth // block**2, height * block, width * block)


def _space_to_depth_shape(attributes: Attributes, inputs: Shapes) -> Shape:
    (batch, depth, height, width), block = inputs[0], int(attributes["block_size"])
    return (batch, depth * block**2, height // block, width // block)


def _anchors_shape(attributes: Attributes, inputs: Shapes) -> Shape:
    sizes, ratios = (len(attributes.get(key, "1").strip("()[], ").split(",")) for key in ("sizes", "ratios"))
    return (1, inputs[0][2] * inputs[0][3] * (sizes + ratios - 1), 4)


def _regions(call: Call) -> Domain:
    batch, _, *plane = call.inputs[0].shape
    return Domain("boxes", (batch, min(plane)))


OPERATORS = (
    Operator(
        "UpSampling",
        extent=lambda call: multiplies_by("scale", "scale")(call) if len(call.inputs) == 1 else None,
        inference=output_shape(_upsampled),
    ),
    Operator("depth_to_space", extent=moves, inference=output_shape(_depth_to_space_shape)),
    Operator("space_to_depth", extent=moves, inference=output_shape(_space_to_depth_shape)),
    Operator("ROIPooling", domains={1: _regions}),
    Operator("_contrib_ROIAlign", domains={1: _regions}),
    Operator(
        "_contrib_RROIAlign _contrib_PSROIPooling _contrib_DeformablePSROIPooling", domains={1: _regions}
    ),
    Operator("_contrib_MultiBoxPrior", inference=output_shape(_anchors_shape)),
    Operator(
        "_contrib_MultiBoxTarget",
        domains={
            0: lambda _: Domain("boxes", (1, 1)),
            1: lambda call: Domain("boxes", (call.inputs[2].shape[1] - 1, 1)),
        },
    ),
    Operator("_contrib_box_encode", domains={0: mask, 1: lambda call: index_below(call.inputs[3].shape[1])}),
    Operator(
        "_image_random_brightness _image_random_color_jitter _image_random_contrast _image_random_crop"
        " _image_random_flip_left_right _image_random_flip_top_bottom _image_random_hue"
        " _image_random_lighting _image_random_resized_crop _image_random_saturation",
        is_random=always,
    ),
)
