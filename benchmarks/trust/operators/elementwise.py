"""Functions of one element, or of one pair."""

from __future__ import annotations

import math

from ..dice import Dice
from ..values import Attributes, Holds, Tensor
from .entry import Draw, Drawn, Entry, Reference, Trait, entries, functional, torch


def _one(holds: Holds = "any", **choices: tuple[object, ...]) -> Draw:
    def draw(dice: Dice) -> Drawn:
        attributes = {name: dice.pick(*values) for name, values in choices.items()}
        return attributes, [dice.data(dice.any_shape(), holds)]

    return draw


def _two(holds: Holds, broadcasts: bool) -> Draw:
    def draw(dice: Dice) -> Drawn:
        shape, axis = dice.shape_and_axis()
        stretched = [broadcasts and (at == axis % len(shape) or dice.flip()) for at in range(len(shape))]
        other = [1 if is_stretched else length for length, is_stretched in zip(shape, stretched)]
        return {}, [dice.data(shape, holds, "lhs"), dice.data(other, holds, "rhs")]

    return draw


def _named(function: str | Reference) -> Reference:
    """Return a function of tensors alone. A name stands for PyTorch's function of that name."""
    return (lambda *xs: getattr(torch, function)(*xs)) if isinstance(function, str) else function


def _unary(name: str, function: str | Reference, holds: Holds, *traits: Trait) -> list[Entry]:
    return entries(f"{name} _npi_{name}", _one(holds), lambda _, x: _named(function)(x), *traits)


def _binary(names: str, scalar_names: str, function: str, holds: Holds, *traits: Trait) -> list[Entry]:
    """Return the entries for two tensors, and for a tensor and a number."""
    apply = _named(function)
    traits = traits if "trains" in traits else (*traits, "exact")
    found = entries(
        scalar_names,
        _one(holds, scalar=(1.0, 2.0, 3.0)),
        lambda a, x: apply(x, x.new_tensor(a["scalar"])),
        *traits,
    )
    for name in names.split():
        broadcasts = name.startswith(("broadcast", "_npi"))
        own: tuple[Trait, ...] = (*traits, "sums") if broadcasts and "trains" in traits else traits
        found += entries(
            name,
            _two(holds, broadcasts),
            lambda _, x, y: apply(x, y),
            *own,
            stretch=lambda _, *pair: torch.broadcast_tensors(*pair),
        )
    return found


def _nearest(x: Tensor) -> Tensor:
    """MXNet's two roundings differ only at halves, which are ties."""
    return x.round().masked_fill(x % 1 == 0.5, math.nan)


def _leaky(a: Attributes, x: Tensor) -> Tensor:
    if a["act_type"] in ("gelu", "selu"):
        return getattr(functional, a["act_type"])(x)
    return functional.elu(x, a["slope"]) if a["act_type"] == "elu" else functional.leaky_relu(x, a["slope"])


def _smooth_l1(a: Attributes, x: Tensor) -> Tensor:
    return functional.smooth_l1_loss(x, torch.zeros_like(x), reduction="none", beta=a["scalar"] ** -2)


# By MXNet's name, the name in torch.nn.functional.
ACTIVATIONS = {
    "relu": "relu",
    "sigmoid": "sigmoid",
    "tanh": "tanh",
    "softrelu": "softplus",
    "softsign": "softsign",
}
SMOOTH: dict[Holds, dict[str, str | Reference]] = {
    "any": {
        **{
            name: name
            for name in [
                "sin",
                "cos",
                "arctan",
                "sinh",
                "cosh",
                "tanh",
                "arcsinh",
                "exp",
                "expm1",
                "sigmoid",
                "erf",
            ]
        },
        "degrees": "rad2deg",
        "radians": "deg2rad",
        "softsign": lambda x: functional.softsign(x),
        "log_sigmoid": lambda x: functional.logsigmoid(x),
        "mish": lambda x: functional.mish(x),
    },
    "positive": {
        **{
            name: name for name in ["log", "log2", "log10", "log1p", "sqrt", "reciprocal", "digamma", "rsqrt"]
        },
        "gammaln": "lgamma",
        "cbrt": lambda x: x ** (1 / 3),
        "rcbrt": lambda x: x ** (-1 / 3),
    },
    "unit": {name: name for name in ("tan", "arcsin", "arccos", "arctanh", "erfinv")},
}
COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "greater": "gt",
    "greater_equal": "ge",
    "lesser": "lt",
    "lesser_equal": "le",
}
_ANY: tuple[Trait, ...] = ("trains", "integers")

ENTRIES = [
    *_unary("negative", "neg", "any", *_ANY),
    *_unary("square", "square", "any", *_ANY),
    *_unary("relu", "relu", "any", *_ANY, "kinks"),
    *_unary("rint", _nearest, "any", "integers"),
    *_unary("round", _nearest, "any", "integers"),
    *entries("abs _npi_absolute", _one(), lambda _, x: x.abs(), *_ANY, "kinks"),
    *entries(
        "clip",
        _one(a_min=(0.0, 1.0), a_max=(2.0, 6.0, 100.0)),
        lambda a, x: x.clamp(a["a_min"], a["a_max"]),
        *_ANY,
        "kinks",
    ),
    *entries("Cast", _one(dtype=("float16", "float32", "float64")), lambda _, x: x.clone(), *_ANY),
    *entries(
        "Activation",
        _one(act_type=tuple(ACTIVATIONS)),
        lambda a, x: getattr(functional, ACTIVATIONS[a["act_type"]])(x),
        "trains",
        "kinks",
    ),
    *entries(
        "LeakyReLU",
        _one(act_type=("leaky", "elu", "selu", "gelu"), slope=(0.125, 0.25)),
        _leaky,
        "trains",
        "kinks",
    ),
    *entries("smooth_l1", _one(scalar=(1.0, 2.0)), _smooth_l1, "trains"),
    *_binary("elemwise_add broadcast_add _npi_add", "_plus_scalar _npi_add_scalar", "add", "any", *_ANY),
    *_binary(
        "elemwise_sub broadcast_sub _npi_subtract", "_minus_scalar _npi_subtract_scalar", "sub", "any", *_ANY
    ),
    *_binary(
        "elemwise_mul broadcast_mul _npi_multiply", "_mul_scalar _npi_multiply_scalar", "mul", "any", *_ANY
    ),
    *_binary(
        "elemwise_div broadcast_div _npi_true_divide",
        "_div_scalar _npi_true_divide_scalar",
        "div",
        "positive",
        *_ANY,
    ),
    *_binary(
        "_mod broadcast_mod _npi_mod", "_mod_scalar _npi_mod_scalar", "remainder", "positive", "integers"
    ),
    *_binary(
        "_power broadcast_power _npi_power", "_power_scalar _npi_power_scalar", "pow", "positive", "trains"
    ),
    *_binary("_maximum broadcast_maximum", "_maximum_scalar", "maximum", "any", *_ANY, "kinks"),
    *_binary("_minimum broadcast_minimum", "_minimum_scalar", "minimum", "any", *_ANY, "kinks"),
    *_binary("_hypot broadcast_hypot _npi_hypot", "_hypot_scalar", "hypot", "any", "trains"),
    *_binary("_npi_arctan2", "", "atan2", "positive", "trains"),
    *_binary("_npi_logaddexp", "", "logaddexp", "any", "trains"),
]
for _holds, _functions in SMOOTH.items():
    for _name, _function in _functions.items():
        ENTRIES += _unary(_name, _function, _holds, "trains")
for _name in ("floor", "ceil", "trunc", "fix", "sign"):
    ENTRIES += _unary(_name, _name, "any", "integers")
for _name, _function in COMPARISONS.items():
    _names = f"broadcast_{_name} _npi_{_name.replace('lesser', 'less')}"
    ENTRIES += _binary(_names, f"_{_name}_scalar", _function, "any", "integers")
