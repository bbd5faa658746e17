"""Faults that lie far below 2^31 elements: long sums, float16, and hidden workspaces."""

from typing import Any

from ...spec.probe import Probe
from .entry import Keywords, rehearsed

_REFERENCE_BYTES = 7.5  # an element, for the same call in float64
_STATISTICS = "; r,; r,; r,; r,"
_BATCH_NORM: Keywords = {"train": True, "fix_gamma": False}


def _long_sum(subject: str, operator: str, inputs: str, size: int = 2**24, **more: Any) -> Probe:
    """One sum, so that a size in elements is a count of its terms."""
    about = f"a sum of {size:,} ordinary values"
    common = {"about": about, "layout": "1, n", "terms": "a sum of {c:,} values", "seconds": 2}
    fields = {**common, "workspace_bytes": _REFERENCE_BYTES, **more}
    return rehearsed(
        operator, inputs, "long_sum", subject, size=size, cause="precision.accumulation", **fields
    )


def _in_float16(subject: str, operator: str, inputs: str = "r, c", size: int = 2**15, **more: Any) -> Probe:
    fields = {"about": f"a sum of {size:,} values in float16", "seconds": 0.1, "control_size": 32}
    probe = _long_sum(subject, operator, inputs, size, dtype="float16", **{**fields, **more})
    return probe._replace(case="float16")


def _workspace(subject: str, operator: str, inputs: str, size: int, each_bytes: int, **more: Any) -> Probe:
    """`size` is just past where `each_bytes` an element come to 2^31."""
    fields = {"about": "a hidden workspace of just over 2 GiB", "level": "full-int32"}
    return rehearsed(
        operator, inputs, "workspace", subject, size=size, workspace_bytes=each_bytes, **{**fields, **more}
    )


PROBES = [
    _long_sum("batch_norm", "BatchNorm", "1, r, c // 16, 16" + _STATISTICS, level="standard", **_BATCH_NORM),
    _long_sum(
        "batch_norm",
        "BatchNorm",
        "1, c // 16, 16, r" + _STATISTICS,
        name="long_sum_channels_last",
        axis=3,
        level="standard-int64",
        **_BATCH_NORM,
    ),
    _long_sum("instance_norm", "InstanceNorm", "1, r, c; r,; r,"),
    _long_sum("layer_norm", "LayerNorm", "r, c; c,; c,"),
    _long_sum("group_norm", "GroupNorm", "1, r, c; r,; r,", num_groups=1),
    _long_sum("l2_normalization", "L2Normalization", "r, c"),
    _long_sum("pooling", "Pooling", "1, r, c", global_pool=True, pool_type="avg"),
    _long_sum("softmax", "softmax", "r, c"),
    _long_sum("sum", "sum", "r, c", out="1,"),
    _long_sum("norm", "norm", "r, c", out="1,"),
    _long_sum("mean", "mean", "r, c", out="1,"),
    _long_sum("std", "_npi_std", "r, c", out="1,"),
    _long_sum("softmax_activation", "SoftmaxActivation", "r, c"),
    _long_sum("cumsum", "_npi_cumsum|_np_cumsum", "r, c", axis=1),
    _long_sum("dot", "dot", "r, c; c, r", out="1,"),
    _long_sum(
        "ctc_loss",
        "CTCLoss",
        "c // 32, r, 32; r, 8",
        32 * 8000,
        train=True,
        about="the gradient over 8,000 steps",
        terms="{n:,} elements, in steps of 32",
        control_size=32 * 128,
    ),
    _in_float16("softmax", "softmax", level="standard"),
    _in_float16("norm", "norm", size=2**12, out="1,"),
    _in_float16("log_softmax", "log_softmax"),
    _in_float16("layer_norm", "LayerNorm", "r, c; c,; c,", 2**14),
    _in_float16("sum", "sum", size=2**14, out="1,"),
    _in_float16("mean", "mean", size=2**14, out="1,"),
    _in_float16("cumsum", "_npi_cumsum|_np_cumsum", size=2**14, axis=1),
    _in_float16("pooling", "Pooling", "1, r, c", 2**14, global_pool=True, pool_type="avg"),
    _workspace("topk", "topk", "r, c", 2**27 * 3 // 2, 12, out="r, 1", level="standard-int32", seconds=2),
    _workspace("sort", "sort", "r, c", 2**27 * 3 // 2, 12),
    _workspace("argsort", "argsort", "r, c", 2**27 * 3 // 2, 12),
    _workspace("layer_norm", "LayerNorm", "r, c; c,; c,", 2**28 * 9 // 8, 8, train=True),
]
