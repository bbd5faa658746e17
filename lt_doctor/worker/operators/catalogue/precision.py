"""Faults that lie far below 2^31 elements: long sums, float16, and hidden workspaces."""

from typing import Any

from ...spec.probe import Probe
from .entry import COLUMN, Keywords, Shapes, fixed, rehearsed

_REFERENCE_BYTES = 7.5  # an element, for the same call in float64
_MATRIX = lambda r, c: [(r, c)]
_BATCH_NORM: Keywords = {"train": True, "fix_gamma": False}


def _long_sum(subject: str, operator: str, inputs: Shapes, size: int = 2**24, **more: Any) -> Probe:
    """Return a probe of one sum, so that a size in elements is a count of its terms."""
    about = f"a sum of {size:,} ordinary values"
    common = {"about": about, "layout": lambda n: (1, n), "terms": "a sum of {c:,} values", "seconds": 2}
    fields = {**common, "workspace_bytes": _REFERENCE_BYTES, **more}
    return rehearsed(
        operator, inputs, "long_sum", subject, size=size, cause="precision.accumulation", **fields
    )


def _in_float16(
    subject: str, operator: str, inputs: Shapes = _MATRIX, size: int = 2**15, **more: Any
) -> Probe:
    fields = {"about": f"a sum of {size:,} values in float16", "seconds": 0.1, "control_size": 32}
    probe = _long_sum(subject, operator, inputs, size, dtype="float16", **{**fields, **more})
    return probe._replace(case="float16")


def _workspace(subject: str, operator: str, inputs: Shapes, size: int, each_bytes: int, **more: Any) -> Probe:
    """Return a probe whose `size` is just past where `each_bytes` an element come to 2^31."""
    fields = {"about": "a hidden workspace of just over 2 GiB", "level": "full-int32"}
    return rehearsed(
        operator, inputs, "workspace", subject, size=size, workspace_bytes=each_bytes, **{**fields, **more}
    )


PROBES = [
    _long_sum(
        "batch_norm",
        "BatchNorm",
        lambda r, c: [(1, r, c // 16, 16), (r,), (r,), (r,), (r,)],
        level="standard",
        **_BATCH_NORM,
    ),
    _long_sum(
        "batch_norm",
        "BatchNorm",
        lambda r, c: [(1, c // 16, 16, r), (r,), (r,), (r,), (r,)],
        name="long_sum_channels_last",
        axis=3,
        level="standard-int64",
        **_BATCH_NORM,
    ),
    _long_sum("instance_norm", "InstanceNorm", lambda r, c: [(1, r, c), (r,), (r,)]),
    _long_sum("layer_norm", "LayerNorm", lambda r, c: [(r, c), (c,), (c,)]),
    _long_sum("group_norm", "GroupNorm", lambda r, c: [(1, r, c), (r,), (r,)], num_groups=1),
    _long_sum("l2_normalization", "L2Normalization", _MATRIX),
    _long_sum("pooling", "Pooling", lambda r, c: [(1, r, c)], global_pool=True, pool_type="avg"),
    _long_sum("softmax", "softmax", _MATRIX),
    _long_sum("sum", "sum", _MATRIX, out=fixed(1)),
    _long_sum("norm", "norm", _MATRIX, out=fixed(1)),
    _long_sum("mean", "mean", _MATRIX, out=fixed(1)),
    _long_sum("std", "_npi_std", _MATRIX, out=fixed(1)),
    _long_sum("softmax_activation", "SoftmaxActivation", _MATRIX),
    _long_sum("cumsum", "_npi_cumsum|_np_cumsum", _MATRIX, axis=1),
    _long_sum("dot", "dot", lambda r, c: [(r, c), (c, r)], out=fixed(1)),
    _long_sum(
        "ctc_loss",
        "CTCLoss",
        lambda r, c: [(c // 32, r, 32), (r, 8)],
        32 * 8000,
        train=True,
        about="the gradient over 8,000 steps",
        terms="{n:,} elements, in steps of 32",
        control_size=32 * 128,
    ),
    _in_float16("softmax", "softmax", level="standard"),
    _in_float16("norm", "norm", size=2**12, out=fixed(1)),
    _in_float16("log_softmax", "log_softmax"),
    _in_float16("layer_norm", "LayerNorm", lambda r, c: [(r, c), (c,), (c,)], 2**14),
    _in_float16("sum", "sum", size=2**14, out=fixed(1)),
    _in_float16("mean", "mean", size=2**14, out=fixed(1)),
    _in_float16("cumsum", "_npi_cumsum|_np_cumsum", size=2**14, axis=1),
    _in_float16("pooling", "Pooling", lambda r, c: [(1, r, c)], 2**14, global_pool=True, pool_type="avg"),
    _workspace("topk", "topk", _MATRIX, 2**27 * 3 // 2, 12, out=COLUMN, level="standard-int32", seconds=2),
    _workspace("sort", "sort", _MATRIX, 2**27 * 3 // 2, 12),
    _workspace("argsort", "argsort", _MATRIX, 2**27 * 3 // 2, 12),
    _workspace("layer_norm", "LayerNorm", lambda r, c: [(r, c), (c,), (c,)], 2**28 * 9 // 8, 8, train=True),
]
