"""A probe as a script for a bug report: numpy and mxnet alone, in real memory."""

from __future__ import annotations

import inspect
import textwrap
from typing import Mapping

from ..units import format_bytes, format_shape
from ..worker.memory import instruments
from ..worker.spec.call import Spelling, source
from ..worker.spec.oracle import POISON, Sketch, Solution, Target, alternatives, unflatten
from ..worker.spec.probe import Probe
from ..worker.spec.tensor import Shape
from . import cost

_WIDTH = 110
_MARKED = '''\
def marked(shape, dtype, fill, marks):
    """`fill` everywhere but at the marks. Zeros take no memory until they are written."""
    values = numpy.full(shape, fill, dtype) if fill else numpy.zeros(shape, dtype)
    for index, value in marks.items():
        values[index] = value
    return values


def array(shape, dtype, fill, marks):
    values = marked(shape, dtype, fill, marks)
    return {wrap}'''
_WRAP = 'nd.from_numpy(values) if hasattr(nd, "from_numpy") else nd.array(values, dtype=dtype)'
_CHECK = """\
def check(name, result, right):
    for index, allowed in right.items():
        row = result{classic}
        for at in index[:-1]:
            row = row[at]
        got = row[index[-1] : index[-1] + 1]
        got = (got if isinstance(got, numpy.ndarray) else got.asnumpy()).item()
        if not any(abs(got - value) <= tolerance for value, tolerance in allowed):
            sys.exit(f"{{name}}{{list(index)}}: expected {{allowed[0][0]}}, got {{got}}")"""


def script(probe: Probe, size: int | None = None) -> str:
    rows, columns = probe.rows_and_columns(size or probe.size)
    scenario = f"r, c, dtype = {rows:_}, {columns:_}, {probe.dtype!r}\n{source(probe.call)}"
    parts = [scenario] if probe.is_scenario else _operator(probe, size)
    tools = [_untyped(inspect.getsource(getattr(instruments, name))) for name in probe.call.spelling.tools]
    body = "\n\n\n".join([*tools, *parts]) + '\nprint("The fault is not here.")\n'
    needs = cost.of(probe, size)
    about = f": {probe.about}" if needs == cost.of(probe) else ""  # it speaks of the probe's own size
    heading = (
        f'"""{probe.id}{about}.\n\n'
        f"Runs on {format_shape(needs.shape)} {probe.dtype}, which is {needs.elements:,} elements.\n"
        f"Takes up to {format_bytes(needs.real_bytes)} of memory. "
        "Exits non-zero while the fault is there.\n"
        'Written by `lt-doctor probe --repro`.\n"""'
    )
    return f"{heading.replace('×', 'x')}\n\n{_imports(probe.call.spelling)}\n\n\n{body}"


def _operator(probe: Probe, size: int | None) -> list[str]:
    case = Solution(probe, size or probe.size)
    as_np = probe.call.spelling.numpy_mode
    lines = ["npx.set_np()"] if as_np else []
    lines.append(f"r, c = {case.r:_}, {case.c:_}")
    for name, target in case.targets.items():
        lines.append(_call(f"right_{name} = {{", _answers(target), "}"))
    for name, sketch in case.inputs.items():
        marks = {unflatten(flat, sketch.shape): value for flat, value in sorted(sketch.marks.items())}
        on_host = name in probe.inputs and probe.inputs[name].on_host
        lines.append(_array(name, "marked" if on_host else "array", sketch, marks))
        if not on_host and cost.of(probe, size).has_giant_input:
            lines.append(f"nd.empty({name}.shape, dtype='uint8')  # the size guard, which from_numpy skips")
    for name, target in case.targets.items():
        if name != "y" or probe.call.spelling.takes_out:
            poison = f"dict.fromkeys(right_{name}, {POISON})"
            made = f"array({_shape(target.shape)}, {target.dtype!r}, 0, {poison})"
            lines.append(f"{'out' if name == 'y' else name} = {made}")
    lines += [f"autograd.mark_variables({name}, d{name})" for name in probe.gradients]
    recorded = "with autograd.record():\n" + textwrap.indent(source(probe.call), "    ")
    lines += ["", recorded if probe.gradients else source(probe.call), 'check("y", y, right_y)']
    if probe.gradients:
        lines += [
            "y.backward(dy)",
            *(f'check("d{name}", d{name}, right_d{name})' for name in probe.gradients),
        ]
    return [
        _MARKED.format(wrap=f"({_WRAP}).as_np_ndarray()" if as_np else _WRAP),
        _CHECK.format(
            classic=".reshape(result.shape or (1,)).as_nd_ndarray()" if as_np else "",
        ),
        "\n".join(lines),
    ]


def _array(name: str, maker: str, sketch: Sketch, marks: Mapping[Shape, float]) -> str:
    items = [f"{index}: {value!r}" for index, value in marks.items()]
    return _call(
        f"{name} = {maker}({_shape(sketch.shape)}, {sketch.dtype!r}, {sketch.fill!r}, {{", items, "})"
    )


def _answers(target: Target) -> list[str]:
    """Each place, with the values that are right there and their tolerances."""

    def pair(value: float) -> str:
        number = str(int(value)) if value == int(value) else f"{value:.8g}"
        return f"({number}, {target.allowance(value):.3g})"

    return [f"{at}: [{', '.join(map(pair, alternatives(right)))}]" for at, right in target.expected.items()]


def _call(opening: str, items: list[str], closing: str) -> str:
    """Broken between items, where one line will not do."""
    if len(line := opening + ", ".join(items) + closing) <= _WIDTH:
        return line
    rows = ["   "]
    for item in items:
        if len(rows[-1]) + len(item) + 2 > _WIDTH:
            rows.append("   ")
        rows[-1] += f" {item},"
    return "\n".join([opening, *rows, closing])


def _shape(shape: Shape) -> str:
    return "(" + ", ".join(f"{length:_}" for length in shape) + ("," if len(shape) == 1 else "") + ")"


def _untyped(source: str) -> str:
    return source.replace(" -> Any:", ":").rstrip()


def _imports(spelling: Spelling) -> str:
    standard = ("os", "shutil", "sys", "tempfile") if spelling.tools else ("sys",)
    apis = "autograd, nd, np, npx" if spelling.numpy_mode else "autograd, nd"
    lines = [*(f"import {name}" for name in standard), "", "import mxnet as mx", "import numpy"]
    return "\n".join([*lines, f"from mxnet import {apis}"])
