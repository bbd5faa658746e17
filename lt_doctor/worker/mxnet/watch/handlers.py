"""What would become of an exception that is raised here, as the source of the job's stack shows it.

A stop is an exception in place of a call. Where that would be swallowed, the job would skip the call and go
on, so the guard looks before it raises.
"""

import ast
import dis
import enum
import functools
import linecache
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Iterator, List, Optional, Sequence, Set, Tuple

from . import lines


class Handling(enum.Enum):
    PROPAGATES = enum.auto()
    EXPECTED = enum.auto()  # a handler names this very kind of exception
    SWALLOWED = enum.auto()  # or turned into another error, or it would cut a clean-up short


def frames_of_the_job(innermost: Optional[FrameType], outermost: Optional[FrameType]) -> List[FrameType]:
    """Return the stack from the inside out, without the guard's frames and those of whatever launched it."""
    frames, frame = [], innermost
    # The frames outside a child of multiprocessing are copies of its parent's, and it never returns to them.
    while frame is not None and frame.f_globals.get("__name__") != "multiprocessing.process":
        if not lines.is_the_guards(frame):
            frames.append(frame)
        if frame is outermost:
            return frames
        frame = frame.f_back
    users = [at for at, each in enumerate(frames) if lines.is_users(each)]
    return frames[: users[-1] + 1] if users else frames


def handling(frames: Sequence[FrameType], kind: type) -> Handling:
    """Return what happens to an exception of that kind. Code with no source is taken to pass it on."""
    if isinstance(threading.current_thread(), threading._DummyThread):  # a callback, on a thread of MXNet's
        return Handling.SWALLOWED
    for depth, frame in enumerate(frames):
        if frame.f_code.co_name == "__del__":
            return Handling.SWALLOWED
        linecache.lazycache(frame.f_code.co_filename, frame.f_globals)
        found = _handling_at(frame.f_code.co_filename, frame.f_lineno, kind, depth > 0)
        if found is not Handling.PROPAGATES:
            return found
    return Handling.PROPAGATES


def is_cleaning_up(job_error: Optional[BaseException]) -> bool:
    """Return whether Python is shutting down, or the job is in a handler or a `finally` for `job_error`."""
    return job_error is not None or not threading.main_thread().is_alive() or sys.is_finalizing()


@functools.lru_cache(maxsize=64)
def with_lines(code: CodeType) -> Set[int]:
    """Return the lines of its `with` statements. An exception as one is left would skip its `__exit__`."""
    found, line, starts = set(), 0, dict(dis.findlinestarts(code))
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        if "WITH" in instruction.opname:
            found.add(line)
    return found


@functools.lru_cache(maxsize=1024)
def _handling_at(file: str, line: int, kind: type, is_calling: bool) -> Handling:
    names = {each.__name__ for each in kind.__mro__}
    for statement, block in reversed(list(_around(_statements(file), line))):
        # The frames inside this one were called back from C, where an exception is only printed.
        if is_calling and block is None and "_LIB" in _names_in(statement):
            return Handling.SWALLOWED
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            break
        if isinstance(statement, ast.Try) and block is statement.finalbody:
            return Handling.SWALLOWED
        for caught, passes_on in _handlers(statement, block):
            if caught & names and not passes_on:
                is_named = kind.__name__ in caught and issubclass(kind, Exception)
                return Handling.EXPECTED if is_named else Handling.SWALLOWED
            if caught & names:
                break
    return Handling.PROPAGATES


def _handlers(statement: ast.stmt, block: Optional[List[ast.stmt]]) -> Iterator[Tuple[Set[str], bool]]:
    """Yield the names that each handler of the statement catches, and whether it raises them again."""
    if isinstance(statement, ast.Try) and block is statement.body:
        for handler in statement.handlers:
            yield _names_in(handler.type) if handler.type else {"BaseException"}, _passes_on(handler)
    elif isinstance(statement, ast.With) and block is statement.body:
        for item in statement.items:
            if _names_in(item.context_expr) & {"suppress", "raises", "assertRaises"}:
                yield _names_in(item.context_expr), False


def _passes_on(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    if isinstance(last, ast.Raise):
        return last.exc is None or getattr(last.exc, "id", "") == handler.name or _exits(last)
    return isinstance(last, ast.Expr) and _exits(last)


def _exits(statement: ast.stmt) -> bool:
    return bool(_names_in(statement) & {"exit", "_exit", "SystemExit"})


def _around(body: List[ast.stmt], line: int) -> Iterator[Tuple[ast.stmt, Optional[List[ast.stmt]]]]:
    """Yield the statements that hold the line, from the outside in, each with its block that holds it."""
    begun = [statement for statement in body if statement.lineno <= line]
    if not begun:
        return
    statement: Any = begun[-1]
    blocks = [getattr(statement, name, None) for name in ("body", "orelse", "finalbody")]
    blocks += [handler.body for handler in getattr(statement, "handlers", ())]
    entered = [block for block in blocks if block and block[0].lineno <= line]
    if entered:
        block = max(entered, key=lambda each: each[0].lineno)
        yield statement, block
        yield from _around(block, line)
    elif not any(blocks):
        yield statement, None


@functools.lru_cache(maxsize=32)
def _statements(file: str) -> List[ast.stmt]:
    try:
        return ast.parse("".join(linecache.getlines(file))).body
    except (SyntaxError, ValueError):  # the file has been edited since, or is a notebook's cell
        return []


def _names_in(node: ast.AST) -> Set[str]:
    return {getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node)}
