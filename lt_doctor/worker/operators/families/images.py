"""Resampling of images, regions of them, and the boxes of a detector."""

from ...spec.call import Call
from ...spec.oracle import representable
from ...spec.probe import Pattern
from ...spec.tensor import Shape
from ..attributes import Attributes
from ..common import index_below, mask, moves, multiplies_by, output_shape
from ..entry import Domain, Operator, Shapes, Trait, always
from ..formula import Formula, no_gradient
from ..formulas import boxes, resampling
from ..formulas import images as formulas
from ..lazy import numpy
from ..probes import IMAGES, Keywords, closed_form, constant, fixed, nd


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


# For the probes, which have many short images, or one long one.
_DEEP = lambda r, c: (r, 4, 1, c // 4)
_WIDE = lambda r, c: (r, 1, 2, c // 2)
_FIRST_PIXEL: Keywords = {"expect": lambda x, i: x[i, 0, 0, 0], "x": IMAGES, "out": lambda r, c: (r, 1, 1, 1)}
_AFFINE: Keywords = {"target_shape": (2, 2), "transform_type": "affine", "sampler_type": "bilinear"}

OPERATORS = (
    Operator(
        "UpSampling",
        Formula(resampling.up_sampling),
        extent=lambda call: multiplies_by("scale", "scale")(call) if len(call.inputs) == 1 else None,
        inference=output_shape(_upsampled),
        probes=lambda: closed_form(
            "up_sampling",
            nd("UpSampling", scale=2, sample_type="nearest"),
            lambda x, i, m: x[i, 0, 0, m // 2],
            x=lambda r, c: (r, 1, 1, c // 4),
            out=lambda r, c: (r, 1, 2, c // 2),
            multiple=4,
            gradients={"x": lambda dy, i, m: sum(dy[i, 0, row, 2 * m + n] for row in (0, 1) for n in (0, 1))},
            same_in_training=True,
            seconds=(15,),
            also_4g=True,
            long_axis=True,
        ),
    ),
    Operator(
        "depth_to_space",
        Formula(formulas.depth_to_space),
        extent=moves,
        inference=output_shape(_depth_to_space_shape),
        probes=lambda: closed_form(
            "depth_to_space",
            nd("depth_to_space", block_size=2),
            lambda x, i, k, m: x[i, 2 * k + m % 2, 0, m // 2],
            x=_DEEP,
            out=_WIDE,
            multiple=4,
            seconds=(130,),
            also_4g=True,
            long_axis=True,
        ),
    ),
    Operator(
        "space_to_depth",
        Formula(formulas.space_to_depth),
        extent=moves,
        inference=output_shape(_space_to_depth_shape),
        probes=lambda: closed_form(
            "space_to_depth",
            nd("space_to_depth", block_size=2),
            lambda x, i, j, m: x[i, 0, j // 2, 2 * m + j % 2],
            x=_WIDE,
            out=_DEEP,
            multiple=4,
            seconds=(130,),
            also_4g=True,
            long_axis=True,
        ),
    ),
    Operator(
        "ROIPooling",
        domains={1: _regions},
        probes=lambda: closed_form(
            "roi_pooling",
            nd("ROIPooling", "x box", pooled_size=(1, 1), spatial_scale=1),
            lambda x, r, c: x[r - 1, 0, 0, representable(c)],
            box=Pattern(
                fixed(1, 5), mark=lambda r, c, p: (r - 1, representable(c), 0, representable(c), 0)[p]
            ),
            x=IMAGES,
            out=fixed(1, 1, 1, 1),
        ),
    ),
    Operator(
        "_contrib_ROIAlign",
        Formula(resampling.roi_align),
        domains={1: _regions},
        # These place a sample in float32, which is exact only near an image's start.
        probes=lambda: closed_form(
            "roi_align",
            nd("contrib.ROIAlign", "x box", pooled_size=(1, 1), spatial_scale=1),
            lambda x, r: (x[r - 1, 0, 0, 0] + x[r - 1, 0, 0, 1]) / 2,
            box=Pattern(fixed(1, 5), mark=lambda r, p: (r - 1, 0, 0, 1, 0)[p]),
            x=IMAGES,
            out=fixed(1, 1, 1, 1),
        ),
    ),
    Operator(
        "_contrib_RROIAlign _contrib_PSROIPooling _contrib_DeformablePSROIPooling", domains={1: _regions}
    ),
    Operator(
        "_contrib_MultiBoxPrior", Formula(boxes.anchors, no_gradient), inference=output_shape(_anchors_shape)
    ),
    Operator(
        "_contrib_MultiBoxTarget",
        domains={
            0: lambda _: Domain("boxes", (1, 1)),
            1: lambda call: Domain("boxes", (call.inputs[2].shape[1] - 1, 1)),
        },
    ),
    Operator(
        "_contrib_box_encode",
        Formula(boxes.encode, no_gradient),
        domains={0: mask, 1: lambda call: index_below(call.inputs[3].shape[1])},
    ),
    Operator("_contrib_box_decode", Formula(boxes.decode, no_gradient)),
    Operator("_contrib_box_iou", Formula(boxes.iou, no_gradient)),
    Operator("_contrib_box_nms", Formula(boxes.suppress)),
    Operator("_contrib_bipartite_matching", Formula(boxes.match, no_gradient)),
    Operator("_image_to_tensor", Formula(lambda _, x: numpy.moveaxis(x, -1, -3) / 255, no_gradient)),
    Operator("_image_normalize", Formula(formulas.normalize)),
    Operator("_image_crop", Formula(formulas.crop)),
    Operator("_image_resize", Formula(resampling.image_resize)),
    Operator("_image_flip_left_right", Formula(lambda _, x: numpy.flip(x, -2))),
    Operator("_image_flip_top_bottom", Formula(lambda _, x: numpy.flip(x, -3))),
    Operator(
        "_image_random_brightness _image_random_color_jitter _image_random_contrast _image_random_crop"
        " _image_random_flip_left_right _image_random_flip_top_bottom _image_random_hue"
        " _image_random_lighting _image_random_resized_crop _image_random_saturation",
        is_random=always,
    ),
    Operator(
        "BilinearSampler",
        Formula(resampling.bilinear_sampler),
        probes=lambda: closed_form(
            "bilinear_sampler",
            nd("BilinearSampler", "x grid"),
            grid=constant(lambda r, c: (r, 2, 1, 1), -1),
            **_FIRST_PIXEL,
        ),
    ),
    Operator("GridGenerator", Formula(resampling.grid_generator)),
    Operator(
        "_contrib_BilinearResize2D",
        Formula(resampling.bilinear_resize),
        probes=lambda: closed_form(
            "bilinear_resize",
            nd("contrib.BilinearResize2D", height=1, width=1),
            **_FIRST_PIXEL,
        ),
    ),
    Operator(
        "SpatialTransformer",
        Formula(resampling.spatial_transformer),
        probes=lambda: closed_form(
            "spatial_transformer",
            nd("SpatialTransformer", "x loc", out=False, part="[:, :, :1, :1]", **_AFFINE),
            loc=constant(lambda r, c: (r, 6), 1),
            seconds=(30,),
            **_FIRST_PIXEL,
        ),
    ),
    Operator("_cvimdecode _npi_cvimdecode", traits=Trait.DECODES | Trait.SHAPED_BY_VALUES),
    Operator("_cvimread _npi_cvimread", traits=Trait.DECODES | Trait.SHAPED_BY_VALUES | Trait.READS_A_FILE),
    Operator("Crop _cvimresize _npi_cvimresize _cvcopyMakeBorder"),
    Operator("_contrib_MultiBoxDetection _contrib_MultiProposal _contrib_Proposal"),
)
