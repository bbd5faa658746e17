"""Deaths by a signal, as programs print them and as people type them, and the stack that follows."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from ....report import Confidence
from ....rules import box, faults
from ..passage import Passage
from ..sighting import Reader, Seen
from .saying import clue, ended, ended_on_windows, is_denied, says

BATCH_NORM_CALL, FATAL_ERROR, LARGE_TENSOR = "clue.batch_norm", "clue.fatal_error", "clue.large_tensor"
STOPPED, SAID_EMPTY = "clue.stopped", "clue.said_empty"
_HEAP = "The allocator found its heap overwritten: something wrote past the end of a buffer before this."

# A frame of MXNet's handler, glibc, gdb, Open MPI, the JVM or the kernel, and the library that it is in.
_FRAME = re.compile(r"\[bt\]|\[0x[\da-f]+\]|^#\d+ |^C +\[|^\d+ +\S+ +0x|^0x[\da-f]+ in |segfault at")
# A path's last part, and no folder or host.
_LIBRARY = re.compile(r"(?<![\w.+-])([\w+-][\w.+-]{0,60}?\.(?:so|dylib|dll|pyd))[\d.]*(?![\w./\\:-])")
_SYSTEM = re.compile(r"lib(?:c|m|pthread|dl|stdc\+\+|c\+\+(?:abi)?|gcc_s|ffi|system_\w+)[.-]|ld-|linux-vdso")
_AN_ERROR = re.compile(r"[\w.]*(?:Error|Exception)(?::| in |$)")
_LINES_OF_AN_ERROR = 30


class Crash(NamedTuple):
    how: Literal["fault", "heap", "division", "abort"]
    library: str | None = None  # where it crashed, if that is not MXNet's own
    is_under_mxnet: bool = True  # whether MXNet is among the callers


def _crash(passage: Passage, how: Literal["fault", "heap", "division"]) -> Crash:
    frames: list[str] = []
    for line in passage.lines(0, 45):
        if _FRAME.search(line):
            if frames and re.search(r"\[bt\] \(0\)|^#0 ", line):
                break  # another stack
            library = _LIBRARY.search(line)
            frames.append(library[1] if library else "")
        elif len(frames) > 1 and line.startswith(("Traceback", "=======")):
            break
    # The handler that prints the stack is in libmxnet, above the system's frame that delivers the signal.
    delivery = next((at for at, name in enumerate(frames[:3]) if _SYSTEM.match(name)), 0)
    libraries = [name for name in frames[delivery:] if name and not _SYSTEM.match(name)]
    # The interpreter crashes on what an extension has overwritten, so it is not named.
    if not libraries or libraries[0].startswith(("libmxnet", "libpython", "_ctypes")):
        return Crash(how)
    return Crash(how, libraries[0], any(name.startswith("libmxnet") for name in libraries))


def _confidence(passage: Passage) -> Confidence:
    """Certain where a program wrote the last match, and likely where it stands in a sentence."""
    if re.search(r"(?i)core dumped|: ?\d+$", passage.quote) or re.match(r" at [\da-f]+ ip ", passage.after):
        return "certain"
    is_in_a_sentence = re.search(r"[A-Za-z]+ [`'\"]*$", passage.before) or re.match(
        r"\w* [a-z]", passage.after
    )
    return "likely" if is_in_a_sentence else "certain"


def _named(passage: Passage, words: str, signal: str) -> bool:
    """Whether the words, or else the signal's name, stand here as such, and not in code or a denial."""
    ending = r"(?: : \d\d? (?!\d))? (?: \(core dumped\))?"
    if not (passage.find(f"(?i: {words}) {ending}") or passage.search(rf"\b(?i:{signal})\b")):
        return False
    is_in_code = re.search(r"(?:[_/]|\bsignal[.(]|\bsigaction\()$", passage.before)
    is_in_a_name = re.match(r"_|Logger| ?[Hh]andler|\.py", passage.after)
    return not (is_in_code or is_in_a_name or is_denied(passage))


def _segfault(passage: Passage) -> Seen | None:
    if not _named(passage, "seg (?:ment(?:ation)?)? -? (?:fault|violation)", "SIGSEGV"):
        return None
    return Seen(faults.CRASH_NATIVE.id, _confidence(passage), value=_crash(passage, "fault"), role="ending")


def _division(passage: Passage) -> Seen | None:
    words = "floating (?:-? point)? exception | exception: integer divide by zero | divide error ip"
    if not _named(passage, words, "SIGFPE") or passage.after.startswith("s"):
        return None
    return Seen(faults.CRASH_NATIVE.id, _confidence(passage), value=_crash(passage, "division"))


def _heap(passage: Passage) -> Seen | None:
    found = passage.find(
        r"(?:malloc(?:_consolidate)?|realloc|free|munmap_chunk) \(\): (?:invalid|corrupted|memory corruption"
        r"|unaligned|mismatching|double free|unsorted|smallbin) (?:pointer|(?:next|chunk|top)? size)?"
        r"| double free or corruption | corrupted (?:size vs\. prev_size|double-linked list)"
        r"| sysmalloc: Assertion | pointer being freed was not allocated | checksum for freed object"
    )
    return found and Seen(faults.CRASH_NATIVE.id, detail=_HEAP, value=_crash(passage, "heap"))


def _illegal_instruction(passage: Passage) -> Seen | None:
    if passage.find("an illegal instruction was encountered"):
        return None  # CUDA's words, about the GPU
    words = "illegal (?:hardware)? instruction | caught illegal operation | trap invalid opcode"
    if not _named(passage, f"{words} | WinError -1073741795", "SIGILL"):
        return None
    return Seen(box.MISSING_INSTRUCTIONS.id, _confidence(passage))


def _unless_after_an_error(abort: Reader) -> Reader:
    """Any error of Python's, R's or Java's, which no phrase could name."""

    def read(passage: Passage) -> Seen | None:
        is_after_one = any(_AN_ERROR.match(line) for line in passage.lines(_LINES_OF_AN_ERROR, 0)[:-1])
        return None if is_after_one else abort.read(passage)

    return Reader(abort.phrases, read)


def _batch_norm_call(passage: Passage) -> Seen | None:
    """A call or a stack frame. A printed network has `in_channels`, and is neither."""
    found = passage.find(
        r"(?:batch_norm|BatchNorm) (?= \( (?!.{0,120}in_channels=))"
        r"| (?:op::|op\d+) (?:[A-Z]\w{0,7})? BatchNorm"
    )
    return found and Seen(BATCH_NORM_CALL)


READERS = (
    Reader(
        ("segmentation fault", "segmentation violation", "segment fault", "segfault", "SIGSEGV"), _segfault
    ),
    Reader(("point exception", "floating exception", "SIGFPE", "divide by zero", "divide error"), _division),
    Reader(
        (
            *("malloc", "realloc(): invalid", "free(): invalid", "free(): corrupted", "free(): unaligned"),
            *(
                "double free",
                "corrupted size",
                "corrupted double",
                "munmap_chunk",
                "being freed",
                "for freed",
            ),
        ),
        _heap,
    ),
    says(
        faults.CRASH_NATIVE,
        "illegal memory access|exception: access violation|EXC_BAD_ACCESS",
        r"illegal memory access | exception: access violation | EXC_BAD_ACCESS",
        value=Crash("fault"),
    ),
    _unless_after_an_error(
        says(
            faults.CRASH_NATIVE,
            "core dumped|Abort trap",
            r"Aborted \(core dumped\) | Abort trap | abort \(core dumped\)",
            "likely",
            value=Crash("abort"),
            role="echo",
        )
    ),
    ended(faults.CRASH_NATIVE, 11, "SIGSEGV", value=Crash("fault")),
    ended_on_windows(faults.CRASH_NATIVE, 0xC0000005, value=Crash("fault")),
    ended_on_windows(faults.CRASH_NATIVE, 0xC0000374, detail=_HEAP, value=Crash("heap")),
    ended_on_windows(faults.CRASH_NATIVE, 0xC0000094, value=Crash("division")),
    ended(faults.CRASH_NATIVE, 8, "SIGFPE", value=Crash("division")),
    _unless_after_an_error(ended(faults.CRASH_NATIVE, 6, "SIGABRT", role="echo", value=Crash("abort"))),
    Reader(
        ("illegal instruction", "illegal hardware", "caught illegal", "SIGILL", "invalid opcode", "WinError"),
        _illegal_instruction,
    ),
    ended(box.MISSING_INSTRUCTIONS, 4, "SIGILL"),
    ended_on_windows(box.MISSING_INSTRUCTIONS, 0xC000001D),
    Reader(("batch_norm",), _batch_norm_call),
    clue(
        FATAL_ERROR,
        "terminate called|terminating with uncaught|MXNetError|Check failed|Assertion|Fatal Python error",
        r"terminate called | terminating with uncaught | MXNetError: | Check failed | Assertion `"
        r"| Fatal Python error: (?!Aborted|Segm|Bus|Illegal|Floating)",
    ),
    clue(
        STOPPED,
        "CANCELLED AT|TERM_RUNLIMIT|job killed: walltime",
        "CANCELLED AT|TERM_RUNLIMIT|killed: walltime",
    ),
    clue(
        SAID_EMPTY,
        "empty array|empty ndarray|empty tensor|zero-size|in its shape|shape contain|nd.array|np.array",
        r"(?i) empty (?:nd)?(?:array|tensor) | zero-?size | 0 in its shape | shape contains? 0"
        r"| n[dp]\.array \( \[+ \]",
    ),
    clue(
        LARGE_TENSOR,
        "large tensor|test_large_array|test_large_vector|test_np_large_array",
        r"[Ll]arge [Tt]ensors? | test_(?:np_)?large_(?:array|vector)",
    ),
)
