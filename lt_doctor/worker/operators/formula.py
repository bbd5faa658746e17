"""What an operator means, as plain functions in NumPy, and the helpers that those functions share.

A formula follows the operator's documentation, not its kernel. It gets the call and its inputs as dense
float64 arrays, and leaves them unchanged. It returns the true values, not rounded to the result's dtype.
"""

import ast
import sys
from typing import Any, Callable, Dict, NamedTuple, Optional, Sequence, Tuple

from ..spec.call import Call
from .lazy import numpy

Array = Any
Moments = Tuple[Array, Array]


class Formula(NamedTuple):
    """The meaning of an operator. Each function may raise, and then the call gets no verdict from it."""

    # outputs(call, *inputs) returns the output, or a tuple of them. A scalar stands for shape (1,) too.
    outputs: Callable[..., Any]
    # Where the gradient is by design not the slope of the outputs, objective(call, heads, *inputs) returns
    # the number whose slope it is. Only the first input then gets a gradient.
    objective: Optional[Callable[..., Any]] = None
    # updates(call, *inputs) returns the new value of each input that the call changes, by its place.
    # Where kernels differ and each is right, the value is a tuple of those.
    updates: Optional[Callable[..., Dict[int, Any]]] = None
    # moments(call, *inputs) returns the mean and the variance of each element of a random output,
    # or None if this call draws nothing.
    moments: Optional[Callable[..., Optional[Moments]]] = None


class NoFormula(Exception):
    """The formula does not cover this call, or the call has more than one right result."""


def require(condition: object, otherwise: str) -> None:
    """Raise NoFormula, with the reason given, unless the condition holds."""
    if not condition:
        raise NoFormula(otherwise)


def attribute(call: Call, name: str, *default: Any) -> Any:
    """Return an attribute as a number, a flag, a sequence, None or a word."""
    if name not in call.attributes:
        require(default, f"{name} is not set")
        return default[0]
    text = call.attributes[name].strip()
    for parse in (ast.literal_eval, float):
        try:
            return parse(text)
        except (ValueError, SyntaxError):
            continue
    return {"true": True, "false": False}.get(text, text)


def sequence(call: Call, name: str, default: Sequence[Any] = ()) -> Tuple[Any, ...]:
    """Return an attribute as a tuple. One that is absent, None or empty gives the default."""
    value = attribute(call, name, None)
    return (value,) if isinstance(value, (int, float)) else tuple(value or default)


def axes_or_none(call: Call, name: str = "axis") -> Optional[Tuple[int, ...]]:
    """Return axes as NumPy takes them: None is every axis, and an empty tuple is none."""
    return None if attribute(call, name, None) is None else sequence(call, name)


def release() -> Tuple[int, ...]:
    """Return the major and minor version of the loaded MXNet, for operators that a release redefined."""
    return tuple(map(int, sys.modules["mxnet"].__version__.split(".")[:2]))


def integers(x: Array) -> Array:
    """Return ids or lengths as integers. MXNet drops their fractions too."""
    return x.astype("int64")


def along(vector: Array, axis: int, ndim: int) -> Array:
    """Return a vector shaped to broadcast along one axis of an array that has so many axes."""
    return vector.reshape([-1 if at == axis % ndim else 1 for at in range(ndim)])


def numpy_function(name: str, **defaults: Any) -> Formula:
    """Return the formula that is NumPy's function of that name, given the attributes that are named here."""

    def outputs(call: Call, *inputs: Array) -> Array:
        keywords = {key: attribute(call, key, default) for key, default in defaults.items()}
        result = getattr(numpy, name)(*inputs, **keywords)
        return tuple(result) if isinstance(result, list) else result

    return Formula(outputs)


def identity(_: Call, x: Array, *others: Array) -> Array:
    """Return the first input as it is."""
    return x


def straight_through(_: Call, heads: Sequence[Array], x: Array) -> Array:
    """Return the objective of an operator that hands its head gradient on unchanged."""
    return (heads[0] * x).sum()


def no_gradient(*_: Any) -> float:
    """Return the objective of an operator whose gradient is zero by design."""
    return 0.0
