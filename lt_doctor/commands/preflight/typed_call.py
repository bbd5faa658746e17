"""`probe --call`: one call, as a user types it. The text is parsed, never evaluated."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from typing import Callable, Sequence

from ...engine import call_limits, calls, repro
from ...engine.options import Progress
from ...engine.session import Session
from ...engine.trial import Trial
from ...errors import InputError
from ...report import Measured, Report
from ...rules import calls as call_rules
from ...worker.operators import table
from ...worker.operators.entry import Trait
from ...worker.spec.call import Call
from ...worker.spec.tensor import Tensor
from .declared import parse_tensor

MAX_CHARACTERS = 10_000
_EXAMPLE = "Write it like softmax(axis=-1)"
_MODULES = ("mx", "mxnet", "nd", "ndarray", "sym", "symbol", "F", "op", "_internal")
# Some operators look at their axis only when they run.
_BAD_AXIS = re.compile(r"axis.* (exceeds the input dimension|out of (range|bounds))", re.IGNORECASE)
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def parse(text: str, inputs: Sequence[str], train: bool) -> Call:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"--call may be at most {MAX_CHARACTERS:,} characters long.")
    try:
        tree = ast.parse(text.strip().translate(_QUOTES), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"--call {text!r} is not a call. {_EXAMPLE}.") from None
    function, keywords = (tree.func, tree.keywords) if isinstance(tree, ast.Call) else (tree, [])
    if isinstance(tree, ast.Call) and tree.args:
        raise InputError(
            f"--call {text!r}: give each attribute by name, and each input by --input. {_EXAMPLE}."
        )
    attributes = {}
    for keyword in keywords:
        if keyword.arg is None or keyword.arg in attributes:
            raise InputError(f"--call {text!r}: give each attribute once, by name. {_EXAMPLE}.")
        attributes[keyword.arg] = _value(keyword.arg, keyword.value)
    return Call(_name(function, text), attributes, tuple(map(_tensor, inputs)), train)


def rehearse(
    session: Session, call: Call, find_limit: bool, write_script: Callable[[str], None] | None = None
) -> Report:
    """Return the call's report. Raises InputError for a call that this MXNet does not take."""
    with session.steps():
        session.examine(errors_only=True)
        if not session.imports:
            session.mark_incomplete("The call was not rehearsed, since MXNet could not be imported.")
        elif session.check_device():
            _rehearse(session, call, find_limit, write_script)
    session.findings += call_rules.findings(session.measured, session.facts)
    return session.report("probe")


def _rehearse(
    session: Session, typed: Call, find_limit: bool, write_script: Callable[[str], None] | None
) -> None:
    session.progress(Progress(f"rehearsing {typed.operator}"))
    reply = session.pool.ask("rehearsal.requests.completed", {"call": typed})
    if reply.was_disturbed:
        session.mark_incomplete(f"The call was not rehearsed: its worker was {reply.error}.")
        return
    if not isinstance(reply.value, Call):
        raise InputError(reply.value or f"MXNet cannot size this call of {typed.operator}: {reply.error}.")
    call = reply.value
    if table.has(call.operator, Trait.DECODES):
        raise InputError(f"{typed.operator} needs a real image, and a rehearsal has only made-up numbers.")
    probe, result = calls.measure(session, call, whole=True)
    if result.cause == "call.unsupported" and _BAD_AXIS.search(result.detail):
        raise InputError(f"MXNet rejects this call of {typed.operator}: {result.detail}")
    session.measured.append(Measured(probe, result))
    if write_script:
        repro.write(session, Trial.of_call(call), result, write_script)
    if find_limit and result.is_fault:
        limit = call_limits.search(session, Measured(probe, result))
        session.measured[-1] = Measured(probe, replace(result, limit=limit))


def _name(node: ast.expr, text: str) -> str:
    """Return softmax for mx.nd.softmax, and np.argmax for mx.np.argmax."""
    words: list[str] = []
    while isinstance(node, ast.Attribute):
        words.insert(0, node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        raise InputError(f"--call {text!r} does not begin with an operator's name. {_EXAMPLE}.")
    *modules, last = node.id, *words
    return ".".join([*(module for module in modules if module not in _MODULES), last])


def _value(name: str, node: ast.expr) -> str:
    """Return the value as a symbol has it. A bare word is text: the shell may have taken its quotes."""
    try:
        value = node.id if isinstance(node, ast.Name) else ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(f"--call: the value of {name} is not a number, a word or a tuple of them.") from None
    text = str(tuple(value) if isinstance(value, list) else value)
    if not text.isprintable():
        raise InputError(f"--call: the value of {name} holds a control character.")
    return text


def _tensor(text: str) -> Tensor:
    if text.strip().startswith("()"):  # a scalar, which no declared tensor is
        return parse_tensor("1" + text.strip()[2:])._replace(shape=())
    plain, _, last = text.rpartition(":")
    if last.strip().lower() == "row_sparse":
        return parse_tensor(plain)._replace(storage="row_sparse")
    return parse_tensor(text)
