"""How much state an optimizer keeps: by its name, or measured on a copy of the user's own."""

from __future__ import annotations

import copy
import math
import sys
from typing import Any, Iterator, NamedTuple

from ...errors import InputError, did_you_mean
from .declared import kind_of

# Arrays of a parameter's size that each optimizer keeps: (fewest, most), as its options allow.
OPTIMIZER_STATES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("sgd", "ccsgd", "nag", "signum", "lars", "lbsgd"), (0, 1)),
    **dict.fromkeys(("adam", "adamw", "adamax", "adabelief", "adadelta", "nadam"), (2, 2)),
    **dict.fromkeys(("ftrl", "lamb", "lans"), (2, 2)),
    **{"sgld": (0, 0), "adagrad": (1, 1), "dcasgd": (1, 2), "rmsprop": (1, 3), "ftml": (3, 3)},
    **{"groupadagrad": (0, 1), "test": (1, 1)},
}
_TRIED_SHAPE = (64, 64)


class Optimizer(NamedTuple):
    name: str | None = None
    # With no optimizer named, from plain SGD to Adam.
    fewest_states: float = 0
    most_states: float = 2
    updated_share: float = 1  # of the trained parameters' elements: a Trainer may be given only some


def read_optimizer(given: object, model: Any) -> Optimizer:
    """Return the state that an optimizer keeps, given its name, an Optimizer or its class, or a Trainer."""
    mxnet = sys.modules.get("mxnet")
    registered = mxnet.optimizer.Optimizer.opt_registry if mxnet and hasattr(mxnet, "optimizer") else {}
    if isinstance(given, str):
        name = given.strip().lower()
        if name not in OPTIMIZER_STATES and name not in registered:
            names = sorted({*OPTIMIZER_STATES, *registered})
            raise InputError(
                f"Unknown optimizer {given!r}.{did_you_mean(name, names)} Choose from {', '.join(names)}."
            )
        return Optimizer(name, *OPTIMIZER_STATES.get(name) or _states(mxnet, registered[name]))
    if mxnet and registered:
        if isinstance(given, mxnet.gluon.Trainer):
            return read_optimizer(given._optimizer, model)._replace(updated_share=_share(given, model))
        kind = given if isinstance(given, type) else type(given)
        if issubclass(kind, mxnet.optimizer.Optimizer):
            return Optimizer(kind.__name__.lower(), *_states(mxnet, given))
    raise InputError(f"An optimizer is a name, an Optimizer or a Trainer, not {kind_of(given)}.")


def state_arrays(given: Any) -> Iterator[Any]:
    """Yield the state that a Trainer or a Module holds already."""
    for updater in getattr(given, "_updaters", None) or [getattr(given, "_updater", None)]:
        yield from _arrays(getattr(updater, "states", None))


def _states(mxnet: Any, optimizer: Any) -> tuple[float, float]:
    """Return the fewest and the most arrays of state for each weight, as a copy makes them."""
    from .models.isolation import (  # here, since a pre-flight of shapes has no need of it
        in_own_thread,
        numpy_mode,
    )

    def measure() -> float:
        twin = optimizer() if isinstance(optimizer, type) else object.__new__(type(optimizer))
        if not isinstance(optimizer, type):
            vars(twin).update(
                (name, copy.copy(value) if isinstance(value, (dict, list, set)) else value)
                for name, value in vars(optimizer).items()
            )
        weight = (mxnet.np if numpy_mode(mxnet)[1] else mxnet.nd).zeros(_TRIED_SHAPE)
        state = _arrays(twin.create_state(0, weight))
        return float(sum(map(_bytes, state)) / _bytes(weight))

    try:
        count = in_own_thread(mxnet, measure)
    except Exception:  # the user's class, which may need arguments or a real parameter
        return 0, max(most for _, most in OPTIMIZER_STATES.values())
    # One number a row, as GroupAdaGrad keeps, is next to nothing or a whole array, by the row's length.
    return int(count), math.ceil(count)


def _bytes(array: Any) -> int:
    return int(array.size * sys.modules["numpy"].dtype(array.dtype).itemsize)


def _arrays(state: Any) -> Iterator[Any]:
    if hasattr(state, "wait_to_read"):
        yield state
    elif isinstance(state, (list, tuple, dict)):
        for item in state.values() if isinstance(state, dict) else state:
            yield from _arrays(item)


def _share(trainer: Any, model: Any) -> float:
    """Return the share of the trained elements that a Trainer updates, or 0 if deferred shapes hide it."""
    trained = [p for p in getattr(model, "collect_params", dict)().values() if p.grad_req != "null"]
    updated = set(map(id, trainer._params))
    if all(id(parameter) in updated for parameter in trained):
        return 1
    if any(min(parameter._shape or (0,)) < 1 for parameter in trained):
        return 0
    sizes = {id(parameter): math.prod(parameter._shape) for parameter in trained}
    return float(sum(size for key, size in sizes.items() if key in updated) / sum(sizes.values()))
