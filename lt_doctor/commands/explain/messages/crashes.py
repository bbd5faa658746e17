"""Deaths by a signal, as programs print them and as people type them, and the stack that follows."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from ....report import Confidence
from ....rules import box, faults
from ..excerpts import LogExcerpt
from ..occurrences import Matcher, Meaning
from .message_pattern import clue, is_denied, killed_by, symptom, windows_exit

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


def _crash(excerpt: LogExcerpt, how: Literal["fault", "heap", "division"]) -> Crash:
    frames: list[str] = []
    for line in excerpt.lines(0, 45):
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


def _confidence(excerpt: LogExcerpt) -> Confidence:
    """Return "certain" if a program wrote the last match, and "likely" if it stands in a sentence."""
    if re.search(r"(?i)core dumped|: ?\d+$", excerpt.quote) or re.match(r" at [\da-f]+ ip ", excerpt.after):
        return "certain"
    is_in_a_sentence = re.search(r"[A-Za-z]+ [`'\"]*$", excerpt.before) or re.match(
        r"\w* [a-z]", excerpt.after
    )
    return "likely" if is_in_a_sentence else "certain"


def _named(excerpt: LogExcerpt, words: str, signal: str) -> bool:
    """Whether the words, or else the signal's name, stand here as such, and not in code or a denial."""
    ending = r"(?: : \d\d? (?!\d))? (?: \(core dumped\))?"
    if not (excerpt.find(f"(?i: {words}) {ending}") or excerpt.search(rf"\b(?i:{signal})\b")):
        return False
    is_in_code = re.search(r"(?:[_/]|\bsignal[.(]|\bsigaction\()$", excerpt.before)
    is_in_a_name = re.match(r"_|Logger| ?[Hh]andler|\.py", excerpt.after)
    return not (is_in_code or is_in_a_name or is_denied(excerpt))


def _segfault(excerpt: LogExcerpt) -> Meaning | None:
    if not _named(excerpt, "seg (?:ment(?:ation)?)? -? (?:fault|violation)", "SIGSEGV"):
        return None
    return Meaning(faults.CRASH_NATIVE.id, _confidence(excerpt), value=_crash(excerpt, "fault"), role="death")


def _division(excerpt: LogExcerpt) -> Meaning | None:
    words = "floating (?:-? point)? exception | exception: integer divide by zero | divide error ip"
    if not _named(excerpt, words, "SIGFPE") or excerpt.after.startswith("s"):
        return None
    return Meaning(faults.CRASH_NATIVE.id, _confidence(excerpt), value=_crash(excerpt, "division"))


def _heap(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        r"(?:malloc(?:_consolidate)?|realloc|free|munmap_chunk) \(\): (?:invalid|corrupted|memory corruption"
        r"|unaligned|mismatching|double free|unsorted|smallbin) (?:pointer|(?:next|chunk|top)? size)?"
        r"| double free or corruption | corrupted (?:size vs\. prev_size|double-linked list)"
        r"| sysmalloc: Assertion | pointer being freed was not allocated | checksum for freed object"
    )
    return found and Meaning(faults.CRASH_NATIVE.id, detail=_HEAP, value=_crash(excerpt, "heap"))


def _illegal_instruction(excerpt: LogExcerpt) -> Meaning | None:
    if excerpt.find("an illegal instruction was encountered"):
        return None  # CUDA's words, about the GPU
    words = "illegal (?:hardware)? instruction | caught illegal operation | trap invalid opcode"
    if not _named(excerpt, f"{words} | WinError -1073741795", "SIGILL"):
        return None
    return Meaning(box.MISSING_INSTRUCTIONS.id, _confidence(excerpt))


def _unless_after_an_error(abort: Matcher) -> Matcher:
    """Return a matcher that ignores an abort which follows any error of Python's, R's or Java's."""

    def read(excerpt: LogExcerpt) -> Meaning | None:
        is_after_one = any(_AN_ERROR.match(line) for line in excerpt.lines(_LINES_OF_AN_ERROR, 0)[:-1])
        return None if is_after_one else abort.read(excerpt)

    return Matcher(abort.phrases, read)


def _batch_norm_call(excerpt: LogExcerpt) -> Meaning | None:
    """Match a call of BatchNorm or its stack frame, but not a printed network, which has `in_channels`."""
    found = excerpt.find(
        r"(?:batch_norm|BatchNorm) (?= \( (?!.{0,120}in_channels=))"
        r"| (?:op::|op\d+) (?:[A-Z]\w{0,7})? BatchNorm"
    )
    return found and Meaning(BATCH_NORM_CALL)


MATCHERS = (
    Matcher("segmentation fault|segmentation violation|segment fault|segfault|SIGSEGV", _segfault),
    Matcher("point exception|floating exception|SIGFPE|divide by zero|divide error", _division),
    Matcher(
        "malloc|realloc(): invalid|free(): invalid|free(): corrupted|free(): unaligned|double free"
        "|corrupted size|corrupted double|munmap_chunk|being freed|for freed",
        _heap,
    ),
    symptom(
        faults.CRASH_NATIVE,
        "illegal memory access|exception: access violation|EXC_BAD_ACCESS",
        r"illegal memory access | exception: access violation | EXC_BAD_ACCESS",
        value=Crash("fault"),
    ),
    symptom(
        faults.CRASH_NATIVE,
        "unspecified launch failure|misaligned address",
        r"unspecified launch failure | (?:CUDA|ErrStr): misaligned address",
        "likely",
        value=Crash("fault"),
    ),
    _unless_after_an_error(
        symptom(
            faults.CRASH_NATIVE,
            "core dumped|Abort trap",
            r"Aborted \(core dumped\) | Abort trap | abort \(core dumped\)",
            "likely",
            value=Crash("abort"),
            role="side_effect",
        )
    ),
    killed_by(faults.CRASH_NATIVE, 11, "SIGSEGV", value=Crash("fault")),
    windows_exit(faults.CRASH_NATIVE, 0xC0000005, value=Crash("fault")),
    windows_exit(faults.CRASH_NATIVE, 0xC0000374, detail=_HEAP, value=Crash("heap")),
    windows_exit(faults.CRASH_NATIVE, 0xC0000094, value=Crash("division")),
    killed_by(faults.CRASH_NATIVE, 8, "SIGFPE", value=Crash("division")),
    _unless_after_an_error(
        killed_by(faults.CRASH_NATIVE, 6, "SIGABRT", role="side_effect", value=Crash("abort"))
    ),
    Matcher(
        "illegal instruction|illegal hardware|caught illegal|SIGILL|invalid opcode|WinError",
        _illegal_instruction,
    ),
    killed_by(box.MISSING_INSTRUCTIONS, 4, "SIGILL"),
    windows_exit(box.MISSING_INSTRUCTIONS, 0xC000001D),
    Matcher("batch_norm", _batch_norm_call),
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
