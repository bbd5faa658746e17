"""Convolution, pooling and resizing."""

from __future__ import annotations

from ..dice import Dice
from ..values import Attributes, Tensor
from .entry import Drawn, Trait, entries, functional


def _window(dice: Dice, rank: int) -> tuple[Attributes, tuple[int, ...]]:
    side = dice.pick(1, 2, 3, 3) if rank < 3 else dice.pick(1, 2)
    attributes = {
        "kernel": (side,) * rank,
        "stride": (dice.pick(1, 1, 2),) * rank,
        "pad": (dice.between(0, (side - 1) // 2),) * rank,
    }
    if dice.unusual:
        kernel, stride = (tuple(dice.between(low, 3) for _ in range(rank)) for low in (2, 1))
        attributes = {"kernel": kernel, "stride": stride, "pad": tuple(dice.between(0, 1) for _ in kernel)}
        side = 5  # the widest that a dilated kernel gets
    batch, channels, *sides = dice.shape(rank + 2, range(2, rank + 2))
    return attributes, (batch, channels, *(max(side, length) for length in sides))


def _draw_convolution(dice: Dice, transposed: bool = False) -> Drawn:
    # The reference copies its input once for each position of the kernel.
    dice.elements = min(dice.elements, 2**21)
    rank = dice.pick(1, 2, 2) if transposed else dice.pick(1, 2, 2, 3)
    attributes, (batch, channels, *sides) = _window(dice, rank)
    filters, groups = dice.between(1, 2 if dice.long else 8), 1
    attributes["no_bias"] = dice.unusual and dice.flip()
    if dice.unusual:
        groups = dice.pick(1, 2, 3)
        attributes.update(num_group=groups, dilate=tuple(dice.between(1, 2) for _ in sides))
        if transposed:
            attributes["adj"] = tuple(dice.between(0, step - 1) for step in attributes["stride"])
    rows = (channels * groups, filters) if transposed else (filters * groups, channels)
    operands = [
        dice.data((batch, channels * groups, *sides)),
        dice.parameter("weight", rows + attributes["kernel"]),
        dice.parameter("bias", [filters * groups]),
    ]
    return {**attributes, "num_filter": filters * groups}, operands[: 3 - attributes["no_bias"]]


def _convolution(a: Attributes, x: Tensor, *parameters: Tensor, kind: str = "conv", **more: object) -> Tensor:
    more.update(
        stride=a["stride"], padding=a["pad"], dilation=a.get("dilate", 1), groups=a.get("num_group", 1)
    )
    return getattr(functional, f"{kind}{x.ndim - 2}d")(x, *parameters, **more)


def _deconvolution(a: Attributes, *operands: Tensor) -> Tensor:
    return _convolution(a, *operands, kind="conv_transpose", output_padding=a.get("adj", 0))


def _draw_pooling(dice: Dice) -> Drawn:
    rank = dice.pick(1, 2, 2, 3)
    attributes, shape = _window(dice, rank)
    attributes["pool_type"] = dice.pick("avg", "avg", "sum", "max")
    attributes["global_pool"] = (dice.flip() or dice.long) and not dice.unusual
    if dice.unusual:
        # PyTorch drops a last window that starts past the image, so the stride is kept from making one.
        sizes = zip(attributes["stride"], attributes["kernel"], attributes["pad"])
        attributes["stride"] = tuple(min(step, size - pad) for step, size, pad in sizes)
        attributes.update(
            pooling_convention=dice.pick("full", "full", "valid"), count_include_pad=dice.flip()
        )
    if dice.pick(False, False, True):
        attributes["layout"] = ("NWC", "NHWC", "NDHWC")[rank - 1]
        shape = (shape[0], *shape[2:], shape[1])
    return attributes, [dice.data(shape)]


def _pooling(a: Attributes, x: Tensor) -> Tensor:
    return _pool(a, x.movedim(-1, 1)).movedim(1, -1) if "layout" in a else _pool(a, x)


def _pool(a: Attributes, x: Tensor) -> Tensor:
    kind = a["pool_type"]
    if a["global_pool"]:
        return {"max": x.amax, "avg": x.mean, "sum": x.sum}[kind](tuple(range(2, x.ndim)), keepdim=True)
    # Only the pooling of three axes can sum, so the others get axes of length 1.
    extra = 5 - x.ndim
    volume = x[(..., *[None] * extra)]
    window = (a["kernel"] + (1,) * extra, a["stride"] + (1,) * extra, a["pad"] + (0,) * extra)
    rounds_up = a.get("pooling_convention") == "full"
    if kind == "max":
        y = functional.max_pool3d(volume, *window, ceil_mode=rounds_up)
    else:
        divisor = 1 if kind == "sum" else None
        y = functional.avg_pool3d(volume, *window, rounds_up, a.get("count_include_pad", True), divisor)
    return y.reshape(y.shape[: x.ndim])


def _draw_adaptive(dice: Dice) -> Drawn:
    size = (dice.between(2, 7), dice.between(2, 7)) if dice.unusual else (1, 1)
    return {"output_size": size}, [dice.data(dice.shape(4, [2, 3]))]


def _draw_resize(dice: Dice) -> Drawn:
    dice.elements = min(dice.elements, 2**21)
    shape = dice.shape(4)
    attributes = {side: dice.between(2, 2 * n + 1) for side, n in zip(("height", "width"), shape[2:])}
    return {**attributes, **({"align_corners": False} if dice.unusual else {})}, [dice.data(shape)]


def _resize(a: Attributes, x: Tensor) -> Tensor:
    size, aligns = (a["height"], a["width"]), a.get("align_corners", True)
    return functional.interpolate(x, size, mode="bilinear", align_corners=aligns)


_SUMS: tuple[Trait, ...] = ("trains", "sums", "linear")

ENTRIES = [
    *entries("Convolution", _draw_convolution, _convolution, *_SUMS),
    *entries("Deconvolution", lambda dice: _draw_convolution(dice, True), _deconvolution, *_SUMS),
    *entries("Pooling", _draw_pooling, _pooling, *_SUMS, "kinks"),
    *entries(
        "_contrib_AdaptiveAvgPooling2D",
        _draw_adaptive,
        lambda a, x: functional.adaptive_avg_pool2d(x, a["output_size"]),
        *_SUMS,
    ),
    *entries("_contrib_BilinearResize2D", _draw_resize, _resize, "trains", "linear"),
]
