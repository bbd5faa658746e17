"""A probe or a user's call as a script for a bug report."""

from __future__ import annotations

import textwrap
from typing import Callable

from ..report import ProbeResult
from ..units import format_shape
from ..worker.memory import instruments
from ..worker.spec.call import source
from ..worker.spec.oracle import POISON, solve, unflatten
from ..worker.spec.probe import Probe
from ..worker.spec.script import assemble
from ..worker.spec.solution import Input, Solution, Target
from ..worker.spec.tensor import Shape
from . import cost, rehearsal
from .session import Session
from .trial import Trial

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
_COPY = "nd.array(values, dtype=dtype)"
_WRAP = f'nd.from_numpy(values) if hasattr(nd, "from_numpy") else {_COPY}'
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


def write(session: Session, trial: Trial, result: ProbeResult | None, save: Callable[[str], None]) -> None:
    """Give `save` the trial's script, or note in the session why there is none.

    Only a rehearsal's script takes a working MXNet, and the `result` that it gave there.
    """
    gpu = session.options.gpu
    if not trial.is_rehearsed:
        save(script(trial.probe, trial.size, gpu))
    elif result is None:
        session.mark_incomplete("The script was not written, since that takes a working MXNet.")
    else:
        call = rehearsal.call_of(session.pool, trial) or trial.probe.call_at(trial.size)
        judged = result.outcome not in ("crashed", "raised", "refused")
        reply = session.pool.ask("rehearsal.script.write", {"call": call, "judged": judged, "gpu": gpu})
        if reply.status == "returned":
            save(reply.value)
        else:
            session.mark_incomplete(f"The script could not be written: {reply.error}.")


def script(probe: Probe, size: int | None = None, gpu: int | None = None) -> str:
    """Return the script of a closed-form probe or a scenario."""
    case, needs = solve(probe, size or probe.size), cost.of(probe, size)
    sizes = f"r, c = {case.r:_}, {case.c:_}"
    if isinstance(case, Solution):
        as_np, wrap = case.call.spelling.numpy_mode, _WRAP if gpu is None else _COPY
        sections = [
            _MARKED.format(wrap=f"({wrap}).as_np_ndarray()" if as_np else wrap),
            _CHECK.format(classic=".reshape(result.shape or (1,)).as_nd_ndarray()" if as_np else ""),
            "\n".join([sizes, *_steps(case, needs.has_giant_input)]),
        ]
    else:
        sections = [f"{sizes}\n{source(case.call)}"]
    about = f": {probe.about}" if needs == cost.of(probe) else ""  # it speaks of the probe's own size
    runs_on = f"{format_shape(needs.shape)} {probe.arrays.dtype}, which is {needs.elements:,} elements"
    tools = [getattr(instruments, name) for name in case.call.spelling.tools]
    return assemble(case.call, probe.id + about, runs_on, needs.real_bytes, tools, sections, gpu)


def _steps(case: Solution, has_giant_input: bool) -> list[str]:
    lines = [_call(f"right_{name} = {{", _answers(target), "}") for name, target in case.targets.items()]
    for name, given in case.inputs.items():
        lines.append(_array(name, given))
        if has_giant_input and not given.on_host:
            lines.append(f"nd.empty({name}.shape, dtype='uint8')  # the size guard, which from_numpy skips")
    for name, target in case.targets.items():
        if name != "y" or case.call.spelling.takes_out:
            made = (
                f"array({_shape(target.shape)}, {target.dtype!r}, 0, dict.fromkeys(right_{name}, {POISON}))"
            )
            lines.append(f"{'out' if name == 'y' else name} = {made}")
    gradients = [name for name in case.targets if name != "y"]
    lines += [f"autograd.mark_variables({name[1:]}, {name})" for name in gradients]
    recorded = "with autograd.record():\n" + textwrap.indent(source(case.call), "    ")
    lines += ["", recorded if gradients else source(case.call), 'check("y", y, right_y)']
    if gradients:
        lines += ["y.backward(dy)", *(f'check("{name}", {name}, right_{name})' for name in gradients)]
    return lines


def _array(name: str, given: Input) -> str:
    marks = [f"{unflatten(flat, given.shape)}: {value!r}" for flat, value in given.marks]
    maker = "marked" if given.on_host else "array"
    return _call(f"{name} = {maker}({_shape(given.shape)}, {given.dtype!r}, {given.fill!r}, {{", marks, "})")


def _answers(target: Target) -> list[str]:
    """Return each place, with the values that are right there and their tolerances."""

    def pair(value: float) -> str:
        number = str(int(value)) if value == int(value) else f"{value:.8g}"
        return f"({number}, {target.allowance(value):.3g})"

    return [f"{at}: [{', '.join(map(pair, right))}]" for at, right in target.expected]


def _call(opening: str, items: list[str], closing: str) -> str:
    """Return the statement, broken between items where one line will not do."""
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
