"""Set each formula against the MXNet of this process, and print what came of each call as JSON."""

import inspect
import json
import sys

import mxnet as mx
import numpy
from mxnet._ctypes.ndarray import _imperative_invoke

from lt_doctor.worker.operators import table
from lt_doctor.worker.operators.families import OPERATORS
from lt_doctor.worker.operators.formula import NoFormula
from lt_doctor.worker.spec.call import Call
from lt_doctor.worker.spec.tensor import Tensor

from . import array_cases, layer_cases, registry
from .drawing import CHANCE

_STEP = 1e-6
_STANDARD_ERRORS = 6


class Differs(Exception):
    """MXNet's result is not the formula's."""


class Watched(dict):
    """Attributes that add each name that a formula asks for to a set."""

    def __init__(self, attributes, asked):
        super().__init__(attributes)
        self.asked = asked

    def __contains__(self, name):
        self.asked.add(name)
        return super().__contains__(name)

    def copy(self):
        return Watched(self, self.asked)

    def get(self, name, default=None):
        return self[name] if name in self else default  # noqa: SIM401


def _as_tuple(outputs):
    return tuple(outputs) if isinstance(outputs, (tuple, list)) else (outputs,)


def _invoke(case, arrays):
    out = arrays[0] if case.operator in ("_sparse_adagrad_update", "_scatter_set_nd") else None
    if case.operator.endswith("_update") and any(each.storage != "default" for each in case.inputs):
        out = arrays[0]
    if "multi" in case.operator and case.operator.endswith("_update"):
        out = arrays[: len(arrays) // 2 * 2 : (len(arrays) - 2 * ("preloaded" in case.operator)) // 2][:2]
    given = [
        registry.handle(case.operator),
        arrays,
        list(case.attributes),
        list(case.attributes.values()),
        out,
    ]
    flags = [False] * (len(inspect.signature(_imperative_invoke).parameters) - len(given))
    return _as_tuple(_imperative_invoke(*given, *flags))


def _check(what, got, *right):
    for values in right:
        values = numpy.asarray(values, "float64")
        if got.shape != values.shape and (got.shape, values.shape) != ((1,), ()):
            raise Differs(f"{what} has the shape {got.shape}, not {values.shape}")
        slack = 1 - 1e-9 if got.dtype.kind in "iu" else 2e-4
        if numpy.allclose(
            got, values, rtol=2e-3 if got.dtype == "float16" else 2e-4, atol=slack, equal_nan=True
        ):
            return
    raise Differs(f"{what} is {got.ravel()[:6]}, not {values.ravel()[:6]}")


def _check_moments(got, mean, variance):
    _check("a draw", got[variance == 0], mean[variance == 0])
    scores = ((got - mean) / numpy.sqrt(variance))[variance > 0]
    for what, terms in (("mean", scores), ("variance", scores**2 - 1)):
        if abs(terms.mean()) > _STANDARD_ERRORS * terms.std() / len(terms) ** 0.5 + 1e-5:
            raise Differs(f"the {what} of the scores is off by {terms.mean():.3f}")


def _check_slopes(call, formula, values, heads, gradients):
    def objective(slot, shift):
        moved = [x + shift if at == slot else x for at, x in enumerate(values)]
        if formula.objective:
            return formula.objective(call, heads, *moved)
        outputs = _as_tuple(formula.outputs(call, *moved))
        return sum((head * numpy.where(numpy.isfinite(y), y, 0)).sum() for head, y in zip(heads, outputs))

    for slot, gradient in gradients.items():
        direction = CHANCE.standard_normal(gradient.shape)
        slope = (objective(slot, _STEP * direction) - objective(slot, -_STEP * direction)) / (2 * _STEP)
        terms = gradient * direction
        if not abs(terms.sum() - slope) <= 1e-3 * numpy.linalg.norm(terms.ravel()) + 1e-4:
            raise Differs(f"the slope along input {slot} is {terms.sum():.5g}, not {slope:.5g}")


def _compare(case, asked):
    formula = table.lookup(case.operator).formula
    arrays = [mx.nd.array(each.values, dtype=each.values.dtype) for each in case.inputs]
    arrays = [
        x if each.storage == "default" else x.tostype(each.storage) for x, each in zip(arrays, case.inputs)
    ]
    stored = [None if x.stype == "default" else x.data.size for x in arrays]
    tensors = [Tensor("", x.shape, numpy.dtype(x.dtype).name, x.stype, n) for x, n in zip(arrays, stored)]
    call = Call(case.operator, Watched(case.attributes, asked), tuple(tensors), case.train)
    values = [each.values.astype("float64") for each in case.inputs]
    for x in values:
        x.flags.writeable = False
    trained = [slot for slot, each in enumerate(case.inputs) if each.has_slope and case.train]
    for slot in trained:
        arrays[slot].attach_grad()
    with mx.autograd.record() if trained else mx.autograd.pause(case.train):
        results = _invoke(case, arrays)
    got = [y.asnumpy() for y in results]
    moments = formula.moments and formula.moments(call, *values)
    if moments:
        return _check_moments(got[0], *moments)
    right = _as_tuple(formula.outputs(call, *values))
    if len(got) < len(right):
        raise Differs(f"there are {len(got)} outputs, not {len(right)}")
    for at, (y, true) in enumerate(zip(got, right)):
        _check(f"output {at}", y, true)
    if trained:
        heads = [numpy.asarray(CHANCE.randint(1, 9, y.shape) / 4 - 1.125) for y in got]
        # Only the first output is sure to be differentiable, but for those of a split and an RNN.
        if case.operator not in ("SliceChannel", "_split_v2", "RNN", "moments", "amp_multicast"):
            heads = [head * (at == (case.operator == "_linalg_slogdet")) for at, head in enumerate(heads)]
        mx.autograd.backward(list(results), [mx.nd.array(head, dtype=y.dtype) for head, y in zip(heads, got)])
        _check_slopes(call, formula, values, heads, {slot: arrays[slot].grad.asnumpy() for slot in trained})
    for slot, new in (formula.updates(call, *values) if formula.updates else {}).items():
        _check(f"input {slot} afterwards", arrays[slot].asnumpy(), *_as_tuple(new))


def _outcome(case, asked):
    try:
        with mx.util.np_shape(case.operator.startswith("_np")), numpy.errstate(all="ignore"):
            _compare(case, asked)
    except Differs as difference:
        return "differs", str(difference)
    except NoFormula as reason:
        return "no formula", str(reason)
    except mx.MXNetError as error:
        return "refused", str(error).partition("Stack trace")[0][-300:]
    except Exception as error:
        return "differs", f"the formula failed: {error!r}"
    return "agrees", ""


def main():
    mx.random.seed(0)
    getattr(mx.util, "reset_np", lambda: None)()  # MXNet 2.0 starts in NumPy's semantics
    names = [
        name for entry in OPERATORS if entry.formula for name in entry.names.split() if registry.handle(name)
    ]
    asked, calls = {name: set() for name in names}, []
    for case in (*array_cases.every(), *layer_cases.every()):
        if case.operator in asked:
            shapes = [each.values.shape for each in case.inputs]
            text = f"{case.operator} {case.attributes} {shapes}{' in training' * case.train}"
            print(text, file=sys.stderr, flush=True)  # the last line names a call that crashes
            outcome, detail = _outcome(case, asked[case.operator])
            calls.append({"operator": case.operator, "call": text, "outcome": outcome, "detail": detail})
    ignored = {name: sorted(registry.attributes(name) - each) for name, each in asked.items()}
    print(json.dumps({"calls": calls, "ignored": ignored, "called_by_gluon": registry.called_by_gluon()}))


if __name__ == "__main__":
    main()
