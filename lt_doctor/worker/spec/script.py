"""The skeleton of every repro script. It needs numpy and mxnet alone, and runs in real memory."""

import inspect
import re
from typing import Any, Callable, Iterable, Iterator, Optional, Sequence

from .call import Call

_STANDARD_MODULES = ("base64", "io", "os", "shutil", "sys", "tempfile")
_HEADING = '''\
"""{title}.

Runs on {runs_on}.
Takes up to {gib:,.1f} GiB of memory. Exits non-zero while the fault is there.
Written by lt-doctor.
"""'''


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
