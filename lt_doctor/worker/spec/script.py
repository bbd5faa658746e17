"""The skeleton of every repro script. It needs numpy and mxnet alone, and runs in real memory."""

import inspect
import re
from typing import Any, Callable, Iterable, Iterator, Mapping, Optional, Sequence

from .call import Call, literal
from .tensor import Tensor

MXNET_BYTES = 300 * 2**20  # what a script takes before it has made an array

_STANDARD_MODULES = ("base64", "io", "os", "shutil", "sys", "tempfile")
_HEADING = '''\
"""{title}.

Runs on {runs_on}.
Takes up to {gib:,.1f} GiB of memory. Exits non-zero while the fault is there.
Written by lt-doctor.
"""'''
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


def assemble(
    call: Call,
    title: str,
    runs_on: str,
    needs_bytes: int,
    carried: Sequence[Callable[..., Any]],
    sections: Sequence[str],
    gpu: Optional[int],
) -> str:
    """Return the script: a heading, imports, the source of the `carried` functions, `sections` and an end."""
    body = "\n\n\n".join([*map(_source, dict.fromkeys(_with_helpers(carried))), *sections])
    standard = "".join(f"import {name}\n" for name in _STANDARD_MODULES if re.search(rf"\b{name}\.", body))
    apis = "autograd, nd, np, npx\n\nnpx.set_np()" if call.spelling.numpy_mode else "autograd, nd"
    imports = f"{standard}\nimport mxnet as mx\nimport numpy\nfrom mxnet import {apis}".lstrip()
    imports += "" if gpu is None else f"\n\nmx.gpu({gpu}).__enter__()  # the default device from here on"
    heading = _HEADING.format(title=title, runs_on=runs_on, gib=needs_bytes / 2**30).replace("×", "x")
    return f'{heading}\n\n{imports}\n\n\n{body}\nprint("The fault is not here.")\n'


def run_function(
    call: Call,
    gradients: Mapping[int, str],
    train_mode: bool,
    and_inputs: bool,
    outputs: Optional[Sequence[Tensor]],
) -> str:
    """Return the script's `run`, which makes the call on NumPy arrays.

    `gradients` has the storage of each input's gradient, by its place. `and_inputs` also returns the inputs.
    `outputs` are those that the operator has to be given.
    """
    prepared = [
        f"arrays[{slot}] = arrays[{slot}].tostype({each.storage!r})"
        for slot, each in enumerate(call.inputs)
        if each.storage != "default"
    ]
    for slot, storage in gradients.items():
        x = f"arrays[{slot}]"
        # `attach_grad` makes a sparse gradient in float32, whatever the array's dtype is.
        sparse = f"autograd.mark_variables({x}, nd.zeros({x}.shape, dtype={x}.dtype, stype={storage!r}))"
        prepared.append(f"{x}.attach_grad()" if storage == "default" else sparse)
    shapes = [each.shape for each in outputs or ()]
    return _RUN.format(
        out=f"out=[nd.zeros(each, dtype=dtypes[0]) for each in {shapes}], " if shapes else "",
        then_inputs=", and then its inputs" * and_inputs,
        as_numpy=".as_np_ndarray()" * call.spelling.numpy_mode,
        prepared="".join(f"\n    {line}" for line in prepared),
        mode="record" if gradients else "pause",
        train_mode=train_mode,
        function=call.spelling.function,
        trained=list(gradients),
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


def _with_helpers(functions: Iterable[Callable[..., Any]]) -> Iterator[Callable[..., Any]]:
    """Yield the functions, and all those that they call by their names."""
    for function in functions:
        yield function
        named = inspect.getclosurevars(inspect.unwrap(function)).globals
        yield from _with_helpers(filter(inspect.isfunction, named.values()))


def _source(function: Callable[..., Any]) -> str:
    """Return a function's source without its annotations, which would need imports."""

    def untyped(match: Any) -> str:
        return re.sub(r": \w+(\[[\w, .]+\])?| -> .*(?=:$)", "", match.group()).replace(" = ", "=")

    return re.sub(r"(?ms)^ *def .*?:$", untyped, inspect.getsource(function)).rstrip()
