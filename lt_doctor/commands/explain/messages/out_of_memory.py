"""Running out of host memory, GPU memory, shared memory or open files."""

from __future__ import annotations

import re

from ....rules import box, memory, sizes
from ..excerpts import LogExcerpt
from ..occurrences import Matcher, Meaning
from .message_pattern import killed_by, symptom

NOT_ALLOCATED = "clue.not_allocated"  # which memory is not said

_KILLED = "The process got SIGKILL. That is how the kernel ends one for want of memory; `dmesg` would say so."
_RELEASE = "allocator.release"
_WORKER = "A DataLoader worker died or stalled. A full /dev/shm is the usual cause, and host memory the next."
_WORKSPACE = (
    "On a 32-bit build this operator's scratch size wraps from about 179 million elements, and the "
    "allocation then fails however much memory is free."
)


def _killed(excerpt: LogExcerpt) -> Meaning | None:
    if excerpt.search(r"tasks? [\d,-]+: Killed\b"):
        return Meaning(memory.HOST.id, "likely", _KILLED, probe=_RELEASE, role="side_effect")
    found = excerpt.search(
        r"(?<![A-Za-z] )Killed(?:: 9)?(?=[`\",]*(?:$|  ))|(?<=\d )Killed(?= )"
        r"|(?:(?<=zsh: )|(?<=\d ))killed(?=  )"
    )
    return found and Meaning(memory.HOST.id, "likely", _KILLED, probe=_RELEASE, role="death")


def _allocation_failed(excerpt: LogExcerpt) -> Meaning | None:
    """Match 2.0's one message for both memories, which ends with CUDA's words or the system's."""
    if excerpt.find("Memory allocation failed:? out of memory"):
        return Meaning(memory.GPU.id)
    if excerpt.find(
        r"Memory allocation failed:? (?: Cannot allocate memory | Not enough space | Success | No such file"
        r"| Invalid argument | Resource temporarily | No error ) "
        r"| (?: \( 12 vs\. 0 \) | \(ret\) == \(0\) | != (?:NULL|nullptr) ) :? "
        r"(?:Allocation|AlignedMallocPitch) failed"
    ):
        return Meaning(memory.HOST.id, probe=_RELEASE)
    if not excerpt.find("Memory allocation failed") or re.match(r" [a-z]|.*(?:CUDA|GPU)", excerpt.after):
        return None  # CUDA's words for another error follow
    if re.search(r"pooled_storage_manager|MXNetError", excerpt.text(2, 0)):
        detail = (
            "In the releases that word it so, this pool serves the GPUs. It says the same of host memory."
        )
        return Meaning(memory.GPU.id, "likely", detail)
    return Meaning(NOT_ALLOCATED)


def _workspace(excerpt: LogExcerpt) -> Meaning | None:
    is_sorting = re.search(r"\b(?:topk|argsort)\(|nd\.sort\(|TopK", "\n".join(excerpt.lines(12, 12)))
    if is_sorting and excerpt.find("Failed to allocate CPU Memory"):
        return Meaning(sizes.WORKSPACE.id, "possible", _WORKSPACE)
    return None


def _shared(excerpt: LogExcerpt) -> Meaning | None:
    not_for_room = "Too many open files|Permission denied|not permitted|File exists|Read-only|name too long"
    if excerpt.find(rf"Failed to (?:open|map) shared memory … (?:{not_for_room})"):
        return None
    found = excerpt.find(r"Failed to (?:open|map) shared memory | insufficient shared memory")
    return found and Meaning(memory.SHARED.id)


def _full_shm(excerpt: LogExcerpt) -> Meaning | None:
    is_shm = re.search(r"/dev/shm|SemLock|shm_open|cpu_shared", excerpt.text(6, 1))
    return Meaning(memory.SHARED.id, "likely") if is_shm and excerpt.find("No space left on device") else None


def _lost_worker(excerpt: LogExcerpt) -> Meaning | None:
    """Match a DataLoader that asks a worker for a batch's file descriptor, and finds the worker gone."""
    traceback = excerpt.text(120, 0).rpartition("(mostrecentcalllast)")[2]
    gone = "Connection (?:reset by peer|refused) | (?<!except) EOFError"
    if re.search("rebuild_ndarray|fetcher_loop", traceback):
        found = excerpt.find(rf"{gone} | FileNotFoundError: \[Errno 2\]")
    elif re.search(r"gluon.data.dataloader\.py.*multiprocessing.(?:connection|reduction)\.py", traceback):
        found = excerpt.find(gone)
    else:
        return None
    return Meaning(memory.SHARED.id, "likely", _WORKER, role="death") if found else None


MATCHERS = (
    symptom(
        memory.GPU,
        "out of memory",
        r"(?: cudaMalloc (?:retry)? failed | CUDA (?:error)? | cudaSuccess (?=.{0,80}outofmemory) … ) :? "
        "out of memory | (?: ErrStr: | Cuda failure '? ) out of memory",
    ),
    symptom(memory.GPU, "CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation"),
    symptom(
        memory.GPU,
        "Failed to find any|Failed to find a",
        r"Failed to find an?y? (?:forward|backprop-to-(?:filter|data)|backward(?:filter|data)?) "
        r"(?:de)? convolution algorithm",
        "likely",
    ),
    Matcher("allocation failed|MallocPitch failed", _allocation_failed),
    Matcher("Failed to allocate CPU", _workspace),
    symptom(
        memory.HOST,
        "to allocate|bad_alloc|MemoryError|Cannot allocate|out of memory|oom-kill|OUT_OF_ME+",
        r"Failed to allocate CPU Memory | std::bad_alloc | (?<!OutOf) MemoryError"
        r"| Unable to allocate [\d.]+ [KMGTP]iB (?: for an array with shape \( [\d,]+ \))?"
        r"| cannot allocate vector of size [\d.]+ [KMG]b"
        r"| \[Errno 12\] Cannot allocate memory | [Oo]ut of memory: Kill (?:ed)? (?:process)?"
        r"| OOMKilled (?!\"?:false) | (?:Detected \d+)? oom[-_]kill (?:er|events?|:)"
        r"| tasks? [\d,-]+ : Out Of Memory | (?<!ERROR_) OUT_OF_ME (?:MORY|\+)",
        probe=_RELEASE,
    ),
    symptom(
        memory.HOST,
        "memory limit|TERM_MEMLIMIT|instance type with more memory|exceeded limit",
        r"[Ee]xceeded (?:job|step|virtual)? memory limit (?!at some point) (?: \( \d+ > \d+ \))?"
        r"| TERM_MEMLIMIT | beyond physical memory limits | instance type with more memory"
        r"| job killed: v?mem \d+ (?:kb)? exceeded limit",
        probe=_RELEASE,
    ),
    symptom(
        memory.HOST,
        "limit at some point",
        "Exceeded (?:job|step) memory limit at some point",
        "possible",
        "Slurm also says this of a job that ended well, whose cached files filled its limit.",
        role="death",
    ),
    Matcher("Killed", _killed),
    killed_by(memory.HOST, 9, "SIGKILL", _KILLED, "side_effect"),
    symptom(memory.SHARED, "Worker timed out after", "Worker timed out", "likely", _WORKER, role="death"),
    symptom(memory.SHARED, "bus error", r"(?i: bus error)", "likely", role="death"),
    symptom(memory.SHARED, "ftruncate", r"ftruncate \(fid, size\) == 0 \( -1 vs\. 0 \)", "likely"),
    killed_by(memory.SHARED, 7, "SIGBUS"),
    Matcher("shared memory", _shared),
    Matcher("No space left", _full_shm),
    Matcher("Connection reset|Connection refused|EOFError|FileNotFoundError", _lost_worker),
    symptom(box.OPEN_FILES, "Too many open files", "(?i: too many open files)"),
    symptom(box.OPEN_FILES, "items of ancdata", "received 0 items of ancdata", "likely"),
)
