"""Matrix products, each as an einsum."""

from __future__ import annotations

from typing import Callable

from ..dice import Dice
from ..values import Attributes
from .entry import Drawn, Entry, entries, functional, torch

Formula = Callable[[Attributes], str]


def _lengths(dice: Dice) -> dict[str, int]:
    """The long axis is the one that the forward pass sums, or one that a gradient does."""
    many, other = dice.shape(2, [0])
    lengths = {"b": 1 if dice.long else dice.between(1, 3), "j": dice.between(1, 2 if dice.long else 48)}
    return {**lengths, **dice.pick({"k": many, "i": other}, {"k": many, "i": other}, {"i": many, "k": other})}


def _products(names: str, formula: Formula, **choices: tuple[object, ...]) -> list[Entry]:
    def draw(dice: Dice) -> Drawn:
        attributes, lengths = {name: dice.pick(*values) for name, values in choices.items()}, _lengths(dice)
        sides = zip(("lhs", "rhs"), formula(attributes).split("->")[0].split(","))
        return attributes, [dice.data([lengths[axis] for axis in axes], name=name) for name, axes in sides]

    return entries(
        names, draw, lambda a, x, y: torch.einsum(formula(a), x, y), "linear", "trains", "integers", "sums"
    )


def _transposing(batch: str) -> Formula:
    return lambda a: (
        f"{batch}{'ki' if a['transpose_a'] else 'ik'},{batch}{'jk' if a['transpose_b'] else 'kj'}->{batch}ij"
    )


def _dense(dice: Dice) -> Drawn:
    n = _lengths(dice)
    weight, bias = dice.parameter("weight", (n["j"], n["k"])), dice.parameter("bias", [n["j"]])
    if dice.unusual:
        attributes = {"num_hidden": n["j"], "flatten": False, "no_bias": True}
        return attributes, [dice.data((2, -(-n["i"] // 2), n["k"])), weight]
    return {"num_hidden": n["j"]}, [dice.data((n["i"], n["k"])), weight, bias]


_EITHER = (False, True)
ENTRIES = [
    *_products("dot", _transposing(""), transpose_a=_EITHER, transpose_b=_EITHER),
    *_products("batch_dot _linalg_gemm2", _transposing("b"), transpose_a=_EITHER, transpose_b=_EITHER),
    *_products("_np_dot _npi_dot", lambda a: "ik,kj->ij"),
    *_products("_npi_matmul", lambda a: "bik,bkj->bij"),
    *_products("_npi_tensordot_int_axes", lambda a: "ik,kj->ij", axes=(1,)),
    *_products(
        "_npi_einsum",
        lambda a: str(a["subscripts"]),
        subscripts=("ik,kj->ij", "bik,bjk->bij", "ik,ik->i"),
        num_args=(2,),
        optimize=(0, 1),
    ),
    *entries(
        "FullyConnected",
        _dense,
        lambda _, *operands: functional.linear(*operands),
        "linear",
        "trains",
        "sums",
    ),
]
