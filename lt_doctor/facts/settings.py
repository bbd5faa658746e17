"""The environment variables that change MXNet's results or its use of memory."""

from __future__ import annotations

import os
import re
from typing import Mapping

REMOVED = "<removed>"

_FAMILIES = ("MXNET_", "OMP_", "CUDA_", "NNVM_", "DNNL_", "ONEDNN_", "MKLDNN_")
_OTHERS = {"MKL_NUM_THREADS", "MKL_CBWR", "OPENBLAS_NUM_THREADS", "NVIDIA_TF32_OVERRIDE", "MALLOC_ARENA_MAX"}
# Places, versions and logging change neither.
_NO_EFFECT = re.compile(r"_(HOME|ROOT|DIR|DIRECTORY|REPO|VERSION|(?<!LIBRARY_)PATH)$|VERBOSE|_DISPLAY_")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|PWD|KEY|CRED|AUTH|COOKIE|SESSION|PRIVATE|LICEN[CS]E|_PIN$")
# A secret can have any name, so a value is shown only if it is a switch or a small number, or if
# MXNet, OpenMP, oneDNN or CUDA is known to take words in that variable.
_PLAIN_VALUE = re.compile(r"-?\d{1,5}(\.\d{1,5})?|true|false|on|off|yes|no|", re.IGNORECASE)
_TAKES_WORDS = re.compile(
    r"MXNET_(ENGINE_TYPE|SUBGRAPH_BACKEND|LIBRARY_PATH|USE_OPERATOR_TUNING|\w+_POOL_TYPE|CUDNN_\w+_ENGINES"
    r"|(CPU|GPU|KVSTORE)_\w*(SIZE|BOUND|THRESHOLD))"
    r"|OMP_(NUM_THREADS|PLACES|PROC_BIND|SCHEDULE|STACKSIZE|WAIT_POLICY)"
    r"|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER|MODULE_LOADING|CACHE_MAXSIZE|MPS_PINNED_DEVICE_MEM_LIMIT)"
    r"|(DNNL|ONEDNN|MKLDNN)_(MAX_CPU_ISA|DEFAULT_FPMATH_MODE)|MKL_CBWR"
)


def collect(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the settings. Secrets are dropped here, so that even --no-redact cannot show one."""
    return {
        name: value if _can_be_shown(name, value) else REMOVED
        for name, value in sorted(environment.items())
        if (name.startswith(_FAMILIES) or name in _OTHERS) and not _NO_EFFECT.search(name)
    }


def _can_be_shown(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name.upper()) or "://" in value:
        return False
    return bool(_PLAIN_VALUE.fullmatch(value) or _TAKES_WORDS.fullmatch(name))
