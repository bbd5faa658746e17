"""Spatial operators. Each has many short images, and one long one."""

from ...spec.oracle import representable
from ...spec.probe import Pattern
from .entry import IMAGES, ROW, SIGNALS, Keywords, constant, fixed, nd, np, operator
from .kinds import moving, spatial

_DEEP, _WIDE = lambda r, c: (r, 4, 1, c // 4), lambda r, c: (r, 1, 2, c // 2)
_KERNEL = constant(fixed(1, 1, 1), 2)
_FIRST_PIXEL: Keywords = {"expect": lambda x, i: x[i, 0, 0, 0], "x": IMAGES, "out": lambda r, c: (r, 1, 1, 1)}
_AFFINE: Keywords = {"target_shape": (2, 2), "transform_type": "affine", "sampler_type": "bilinear"}

PROBES = spatial(
    *operator(
        "convolution",
        nd("Convolution", "x w", kernel=(1,), num_filter=1, no_bias=True),
        lambda x, i, k: 2 * x[i, 0, k],
        x=SIGNALS,
        w=_KERNEL,
        out=SIGNALS,
        gradients={"x": lambda dy, i, k: 2 * dy[i, 0, k]},
        onednn=True,
        standard="axis",
    ),
    *operator(
        "deconvolution",
        nd("Deconvolution", "x w", kernel=(1,), num_filter=1, no_bias=True),
        lambda x, i, k: 2 * x[i, 0, k],
        x=SIGNALS,
        w=_KERNEL,
        out=SIGNALS,
        gradients={"x": lambda dy, i, k: 2 * dy[i, 0, k]},
        onednn=True,
    ),
    *operator(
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
    *moving(
        *operator(
            "up_sampling",
            nd("UpSampling", scale=2, sample_type="nearest"),
            lambda x, i, m: x[i, 0, 0, m // 2],
            x=lambda r, c: (r, 1, 1, c // 4),
            out=lambda r, c: (r, 1, 2, c // 2),
            multiple=4,
            gradients={"x": lambda dy, i, m: sum(dy[i, 0, row, 2 * m + n] for row in (0, 1) for n in (0, 1))},
            same_in_training=True,
            seconds=(15,),
        )
    ),
    *moving(
        *operator(
            "pad",
            nd("pad", mode="constant", pad_width=(0, 0, 0, 0, 0, 0, 1, 1), op="Pad"),
            lambda x, i, m: x[i, 0, 0, m - 1],
            x=lambda r, c: (r, 1, 1, c - 2),
            out=IMAGES,
            also_at=lambda r, c: [(r - 1, 0, 0, c - 2)],
            np=np("pad", pad_width=((0, 0), (0, 0), (0, 0), (1, 1)), mode="constant", out=False),
            gradients={"x": lambda dy, i, m: dy[i, 0, 0, m + 1]},
            twin={"seconds": 60},
            same_in_training=True,
            seconds=(8,),
        )
    ),
    *operator(
        "lrn",
        nd("LRN", alpha=1, beta=0.75, knorm=2, nsize=1),
        lambda x, i, m: x[i, 0, 0, m] / (2 + x[i, 0, 0, m] ** 2) ** 0.75,
        x=IMAGES,
        out=IMAGES,
        gradients={
            "x": lambda dy, x, i, m: (
                dy[i, 0, 0, m] * (2 - x[i, 0, 0, m] ** 2 / 2) / (2 + x[i, 0, 0, m] ** 2) ** 1.75
            )
        },
        backward={"seconds": 130},
        onednn=True,
        seconds=(50,),
    ),
    *moving(
        *operator(
            "depth_to_space",
            nd("depth_to_space", block_size=2),
            lambda x, i, k, m: x[i, 2 * k + m % 2, 0, m // 2],
            x=_DEEP,
            out=_WIDE,
            multiple=4,
            seconds=(130,),
        ),
        *operator(
            "space_to_depth",
            nd("space_to_depth", block_size=2),
            lambda x, i, j, m: x[i, 0, j // 2, 2 * m + j % 2],
            x=_WIDE,
            out=_DEEP,
            multiple=4,
            seconds=(130,),
        ),
        *operator(
            "im2col",
            nd("im2col", kernel=(1, 1)),
            lambda x, i, k: x[i, 0, 0, k],
            x=IMAGES,
            out=SIGNALS,
            seconds=(20,),
        ),
        *operator(
            "col2im",
            nd("col2im", kernel=(1, 1), output_size=ROW),
            lambda x, i, m: x[i, 0, m],
            x=SIGNALS,
            out=IMAGES,
            seconds=(20,),
        ),
    ),
    *operator(
        "roi_pooling",
        nd("ROIPooling", "x box", pooled_size=(1, 1), spatial_scale=1),
        lambda x, r, c: x[r - 1, 0, 0, representable(c)],
        box=Pattern(fixed(1, 5), mark=lambda r, c, p: (r - 1, representable(c), 0, representable(c), 0)[p]),
        x=IMAGES,
        out=fixed(1, 1, 1, 1),
    ),
    # These place a sample in float32, which is exact only near an image's start.
    *operator(
        "roi_align",
        nd("contrib.ROIAlign", "x box", pooled_size=(1, 1), spatial_scale=1, op="_contrib_ROIAlign"),
        lambda x, r: (x[r - 1, 0, 0, 0] + x[r - 1, 0, 0, 1]) / 2,
        box=Pattern(fixed(1, 5), mark=lambda r, p: (r - 1, 0, 0, 1, 0)[p]),
        x=IMAGES,
        out=fixed(1, 1, 1, 1),
    ),
    *operator(
        "bilinear_sampler",
        nd("BilinearSampler", "x grid"),
        grid=constant(lambda r, c: (r, 2, 1, 1), -1),
        **_FIRST_PIXEL,
    ),
    *operator(
        "bilinear_resize",
        nd("contrib.BilinearResize2D", height=1, width=1, op="_contrib_BilinearResize2D"),
        **_FIRST_PIXEL,
    ),
    *operator(
        "spatial_transformer",
        nd("SpatialTransformer", "x loc", out=False, part="[:, :, :1, :1]", **_AFFINE),
        loc=constant(lambda r, c: (r, 6), 1),
        seconds=(30,),
        **_FIRST_PIXEL,
    ),
    *operator(
        "adaptive_avg_pooling",
        nd("contrib.AdaptiveAvgPooling2D", output_size=1, op="_contrib_AdaptiveAvgPooling2D"),
        lambda x, i: x[i, 0, 0, :].mean(),
        x=IMAGES,
        out=lambda r, c: (r, 1, 1, 1),
        seconds=(6,),
    ),
)
