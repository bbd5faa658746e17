"""Spatial operators. Each has many short images, and one long one."""

from ...spec.probe import Pattern
from .entry import Keywords, Sized, constant, nd, np, operator
from .kinds import moving, spatial

_SAME = "r, 1, c"
_IMAGE = "r, 1, 1, c"
_DEEP, _WIDE = "r, 4, 1, c // 4", "r, 1, 2, c // 2"
_KERNEL = constant("1, 1, 1", 2)
_FIRST_PIXEL: Keywords = {"expect": "x[i, 0, 0, 0]", "x": _IMAGE, "out": "r, 1, 1, 1"}
_AFFINE: Keywords = {"target_shape": (2, 2), "transform_type": "affine", "sampler_type": "bilinear"}

PROBES = spatial(
    *operator(
        "convolution",
        nd("Convolution", "x w", kernel=(1,), num_filter=1, no_bias=True),
        "2 * x[i, 0, k]",
        x=_SAME,
        w=_KERNEL,
        out=_SAME,
        gradients={"x": "2 * dy[i, 0, k]"},
        onednn=True,
        standard="axis",
    ),
    *operator(
        "deconvolution",
        nd("Deconvolution", "x w", kernel=(1,), num_filter=1, no_bias=True),
        "2 * x[i, 0, k]",
        x=_SAME,
        w=_KERNEL,
        out=_SAME,
        gradients={"x": "2 * dy[i, 0, k]"},
        onednn=True,
    ),
    *operator(
        "pooling",
        nd("Pooling", kernel=(2,), stride=(2,), pool_type="avg"),
        "(x[i, 0, 2 * k] + x[i, 0, 2 * k + 1]) / 2",
        x=_SAME,
        out="r, 1, c // 2",
        multiple=2,
        gradients={"x": "dy[i, 0, k // 2] / 2"},
        onednn=True,
        standard="axis",
        seconds=(40, 2),
    ),
    *moving(
        *operator(
            "up_sampling",
            nd("UpSampling", scale=2, sample_type="nearest"),
            "x[i, 0, 0, l // 2]",
            x="r, 1, 1, c // 4",
            out="r, 1, 2, c // 2",
            multiple=4,
            gradients={"x": "sum(dy[i, 0, m, 2 * l + n] for m in (0, 1) for n in (0, 1))"},
            same_in_training=True,
            seconds=(15,),
        )
    ),
    *moving(
        *operator(
            "pad",
            nd("pad", mode="constant", pad_width=(0, 0, 0, 0, 0, 0, 1, 1), op="Pad"),
            "x[i, 0, 0, l - 1]",
            x="r, 1, 1, c - 2",
            out=_IMAGE,
            also_at="[(r - 1, 0, 0, c - 2)]",
            np=np("pad", pad_width=((0, 0), (0, 0), (0, 0), (1, 1)), mode="constant", out=False),
            gradients={"x": "dy[i, 0, 0, l + 1]"},
            twin={"seconds": 60},
            same_in_training=True,
            seconds=(8,),
        )
    ),
    *operator(
        "lrn",
        nd("LRN", alpha=1, beta=0.75, knorm=2, nsize=1),
        "x[i, 0, 0, l] / (2 + x[i, 0, 0, l] ** 2) ** 0.75",
        x=_IMAGE,
        out=_IMAGE,
        gradients={"x": "dy[i, 0, 0, l] * (2 - x[i, 0, 0, l] ** 2 / 2) / (2 + x[i, 0, 0, l] ** 2) ** 1.75"},
        backward={"seconds": 130},
        onednn=True,
        seconds=(50,),
    ),
    *moving(
        *operator(
            "depth_to_space",
            nd("depth_to_space", block_size=2),
            "x[i, 2 * k + l % 2, 0, l // 2]",
            x=_DEEP,
            out=_WIDE,
            multiple=4,
            seconds=(130,),
        ),
        *operator(
            "space_to_depth",
            nd("space_to_depth", block_size=2),
            "x[i, 0, j // 2, 2 * l + j % 2]",
            x=_WIDE,
            out=_DEEP,
            multiple=4,
            seconds=(130,),
        ),
        *operator("im2col", nd("im2col", kernel=(1, 1)), "x[i, 0, 0, k]", x=_IMAGE, out=_SAME, seconds=(20,)),
        *operator(
            "col2im",
            nd("col2im", kernel=(1, 1), output_size=Sized("(1, c)")),
            "x[i, 0, l]",
            x=_SAME,
            out=_IMAGE,
            seconds=(20,),
        ),
    ),
    *operator(
        "roi_pooling",
        nd("ROIPooling", "x box", pooled_size=(1, 1), spatial_scale=1),
        "x[r - 1, 0, 0, representable(c)]",
        box=Pattern("1, 5", mark="(r - 1, representable(c), 0, representable(c), 0)[p]"),
        x=_IMAGE,
        out="1, 1, 1, 1",
    ),
    # These place a sample in float32, which is exact only near an image's start.
    *operator(
        "roi_align",
        nd("contrib.ROIAlign", "x box", pooled_size=(1, 1), spatial_scale=1, op="_contrib_ROIAlign"),
        "(x[r - 1, 0, 0, 0] + x[r - 1, 0, 0, 1]) / 2",
        box=Pattern("1, 5", mark="(r - 1, 0, 0, 1, 0)[p]"),
        x=_IMAGE,
        out="1, 1, 1, 1",
    ),
    *operator(
        "bilinear_sampler", nd("BilinearSampler", "x grid"), grid=constant("r, 2, 1, 1", -1), **_FIRST_PIXEL
    ),
    *operator(
        "bilinear_resize",
        nd("contrib.BilinearResize2D", height=1, width=1, op="_contrib_BilinearResize2D"),
        **_FIRST_PIXEL,
    ),
    *operator(
        "spatial_transformer",
        nd("SpatialTransformer", "x loc", out=False, part="[:, :, :1, :1]", **_AFFINE),
        loc=constant("r, 6", 1),
        seconds=(30,),
        **_FIRST_PIXEL,
    ),
    *operator(
        "adaptive_avg_pooling",
        nd("contrib.AdaptiveAvgPooling2D", output_size=1, op="_contrib_AdaptiveAvgPooling2D"),
        "x[i, 0, 0, :].mean()",
        x=_IMAGE,
        out="r, 1, 1, 1",
        seconds=(6,),
    ),
)
