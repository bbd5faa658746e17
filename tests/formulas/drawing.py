"""Tiny seeded calls: their inputs, and combinations of their attributes. It runs in a wheel's own Python."""

import itertools
import random
from typing import Any, Dict, NamedTuple, Sequence

import numpy

CHANCE = numpy.random.RandomState(0)
_MOST_COMBINATIONS = 24


class Input(NamedTuple):
    values: Any
    has_slope: bool = True
    storage: str = "default"


class Case(NamedTuple):
    operator: str
    inputs: Sequence[Input]
    attributes: Dict[str, str]
    train: bool


def normal(*shape):
    return Input(CHANCE.standard_normal(shape).astype("float32"))


def between(low, high, *shape):
    return Input(CHANCE.uniform(low, high, shape).astype("float32"))


def positive(*shape):
    return between(0.5, 2, *shape)


def ids(low, high, *shape, dtype="float32"):
    return Input(CHANCE.randint(low, high, shape).astype(dtype), False)


def fixed(values, dtype="float32"):
    """Return an input that gets no gradient."""
    return Input(numpy.array(values.values if isinstance(values, Input) else values, dtype), False)


def combinations(**choices):
    """Return combinations of attributes. A list holds the choices for one, and `...` leaves it out."""
    lists = [each if isinstance(each, list) else [each] for each in choices.values()]
    every = list(itertools.product(*lists))
    chosen = random.Random(str(choices)).sample(every, min(len(every), _MOST_COMBINATIONS))
    return [{name: value for name, value in zip(choices, values) if value is not ...} for values in chosen]


def cases(operators, *inputs, modes=(True,), **choices):
    """Yield calls of each operator. An input may be a shape. `modes` are the values of `train` to try."""
    for operator, attributes, train in itertools.product(operators.split(), combinations(**choices), modes):
        given = [each if isinstance(each, Input) else normal(*each) for each in inputs]
        yield Case(operator, given, {name: str(value) for name, value in attributes.items()}, train)
