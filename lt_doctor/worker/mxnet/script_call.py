"""The part of a repro script that makes the call. The scripts of rehearsals and of replays share it."""

from typing import Sequence

from ..operators import domains, table
from ..spec.call import Call, literal

MXNET_BYTES = 300 * 2**20  # what a script takes before it has made an array

_RUN = '''\
def run(values, heads, dtypes, attributes):
    """Make the call. Return its outputs, then any gradients{then_inputs}."""
    arrays = [nd.array(each, dtype=dtype){as_numpy} for each, dtype in zip(values, dtypes)]{prepared}
    with autograd.{mode}(train_mode={train_mode}):
        outputs = {function}(*arrays, {out}**attributes)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    if heads:
        ys = [outputs[at] for at in heads]
        dys = [nd.array(numpy.broadcast_to(dy, y.shape), dtype=y.dtype) for y, dy in zip(ys, heads.values())]
        autograd.backward(ys, dys, train_mode={train_mode})
        outputs += [arrays[slot].grad for slot in {trained}]
    return [each.asnumpy() for each in outputs{and_inputs}]'''


def run_function(call: Call, trained: Sequence[int], train_mode: bool, and_inputs: bool) -> str:
    """Return the script's `run`, which makes the call on NumPy arrays.

    `trained` has the places of the inputs that get a gradient. `and_inputs` also returns the inputs.
    """
    prepared = [
        f"arrays[{slot}] = arrays[{slot}].tostype({each.storage!r})"
        for slot, each in enumerate(call.inputs)
        if each.storage != "default"
    ]
    for slot in trained:
        x, storage = f"arrays[{slot}]", domains.gradient_storage(call, slot)
        # `attach_grad` makes a sparse gradient in float32, whatever the array's dtype is.
        sparse = f"autograd.mark_variables({x}, nd.zeros({x}.shape, dtype={x}.dtype, stype={storage!r}))"
        prepared.append(f"{x}.attach_grad()" if storage == "default" else sparse)
    shapes = [each.shape for each in table.lookup(call.operator).inference.outputs(call) or ()]
    return _RUN.format(
        out=f"out=[nd.zeros(each, dtype=dtypes[0]) for each in {shapes}], " if shapes else "",
        then_inputs=", and then its inputs" * and_inputs,
        as_numpy=".as_np_ndarray()" * call.spelling.numpy_mode,
        prepared="".join(f"\n    {line}" for line in prepared),
        mode="record" if trained else "pause",
        train_mode=train_mode,
        function=call.spelling.function,
        trained=list(trained),
        and_inputs=" + arrays" * and_inputs,
    )


def run_arguments(call: Call) -> str:
    """Return the last two arguments of the script's `run`: the call's dtypes and its attributes."""
    attributes = (
        f"{name!a}: {literal(text)}" for name, text in call.attributes.items() if name.isidentifier()
    )
    return f"{[each.dtype for each in call.inputs]}, {{{', '.join(attributes)}}}"


def shapes_of(call: Call) -> str:
    return ", ".join(f"{each.shape} {each.dtype}" for each in call.inputs) or "no input"
