"""The status codes of cuDNN, cuBLAS and cuSOLVER. Most have several causes, so none is certain."""

from __future__ import annotations

from ....rules import faults, gpu, memory
from ....rules.install import causes as install
from ..excerpts import LogExcerpt
from ..occurrences import Advice, Matcher, Meaning
from .message_pattern import clue, is_denied

OTHER_CUDNN = "clue.other_cudnn"

_FREE_MEMORY = (
    "The GPU may be full, since the library allocates outside MXNet's pool. Look at nvidia-smi, and try a "
    "smaller batch, MXNET_GPU_MEM_POOL_RESERVE=20 and MXNET_CUDNN_AUTOTUNE_DEFAULT=0."
)
_VERSIONS = (
    "CUDA, cuDNN or the driver may not fit this MXNet or this GPU, as when the GPU is newer than the CUDA. "
    "`lt-doctor check --device gpu:0` examines them."
)
_EARLIER_KERNEL = (
    "An earlier kernel may have failed, for example on an id that is out of range. Run the job with "
    "MXNET_ENGINE_TYPE=NaiveEngine and CUDA_LAUNCH_BLOCKING=1, so that the guilty call raises the error."
)
_NO_START = Meaning(
    memory.GPU.id,
    "possible",
    advice=Advice(
        "A CUDA library failed, perhaps for lack of GPU memory",
        (_FREE_MEMORY, _VERSIONS, "The process may have forked after its first use of the GPU."),
    ),
    role="death",
)
_NO_RUN = Meaning(
    gpu.ARCHITECTURE.id,
    "possible",
    advice=Advice(
        "A kernel of a CUDA library failed, which has several causes",
        (_VERSIONS, _FREE_MEMORY, _EARLIER_KERNEL),
    ),
    role="death",
)
REFUSED = Meaning(
    faults.CALL_UNSUPPORTED.id,
    "possible",
    advice=Advice(
        "A CUDA library refuses the arguments of a call",
        (
            "Print the shapes and dtypes of the layer's inputs. An empty batch, an input that is smaller "
            "than the kernel, and a tensor of 2^31 elements or more are all refused in this way.",
            "Run the same call on the CPU, whose error may say more. If it passes there, give the layer "
            "cudnn_off=True.",
            _VERSIONS,
        ),
    ),
    role="death",
)
_MEANINGS = {
    "NOT_INITIALIZED": _NO_START,
    "INTERNAL_ERROR": _NO_START,
    "ALLOC_FAILED": Meaning(memory.GPU.id, "likely"),
    "EXECUTION_FAILED": _NO_RUN,
    "MAPPING_ERROR": _NO_RUN,
    "BAD_PARAM": REFUSED,
    "INVALID_VALUE": REFUSED,
    "NOT_SUPPORTED": REFUSED,
    "ARCH_MISMATCH": Meaning(gpu.ARCHITECTURE.id, "likely"),
    "VERSION_MISMATCH": Meaning(
        install.VERSION_MISMATCH.id,
        "likely",
        advice=Advice(
            "The libraries of cuDNN that were loaded are of different versions",
            ("Keep one cuDNN on LD_LIBRARY_PATH, of the major version that this MXNet was built for.",),
        ),
    ),
    "RUNTIME_PREREQUISITE_MISSING": Meaning(install.MISSING_LIBRARIES.id, "likely"),
}
# A failed check may print only the number. These are cuDNN's up to version 8, the last that MXNet supports.
_NUMBERS = {
    "CUDNN": {
        1: "NOT_INITIALIZED",
        2: "ALLOC_FAILED",
        3: "BAD_PARAM",
        4: "INTERNAL_ERROR",
        5: "INVALID_VALUE",
        6: "ARCH_MISMATCH",
        7: "MAPPING_ERROR",
        8: "EXECUTION_FAILED",
        9: "NOT_SUPPORTED",
        11: "RUNTIME_PREREQUISITE_MISSING",
        14: "VERSION_MISMATCH",
    },
    "CUBLAS": {
        1: "NOT_INITIALIZED",
        3: "ALLOC_FAILED",
        7: "INVALID_VALUE",
        8: "ARCH_MISMATCH",
        11: "MAPPING_ERROR",
        13: "EXECUTION_FAILED",
        14: "INTERNAL_ERROR",
        15: "NOT_SUPPORTED",
    },
    "CUSOLVER": {1: "NOT_INITIALIZED", 2: "ALLOC_FAILED", 6: "EXECUTION_FAILED", 7: "INTERNAL_ERROR"},
}


def _status(excerpt: LogExcerpt) -> Meaning | None:
    if named := excerpt.find(rf"CU[A-Z]{{2,6}}_STATUS_({'|'.join(_MEANINGS)})"):
        return None if is_denied(excerpt) else _MEANINGS[named[1]]
    numbered = excerpt.find(rf"({'|'.join(_NUMBERS)})_STATUS_SUCCESS \( (\d\d?) vs\. 0 \)")
    name = numbered and _NUMBERS[numbered[1]].get(int(numbered[2]))
    return _MEANINGS[name] if name else None


MATCHERS = (
    Matcher("|".join(f"STATUS_{name}" for name in ("SUCCESS", *_MEANINGS)), _status),
    clue(
        OTHER_CUDNN,
        "cuDNN lib mismatch",
        r"cuDNN lib mismatch: linked-against version \d+ != compiled-against version \d+",
    ),
)
