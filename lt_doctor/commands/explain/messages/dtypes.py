"""Messages about a dtype that an operator has no kernel for, or about two dtypes that have to be one."""

from __future__ import annotations

from ....rules import faults
from ....worker.spec.tensor import DTYPES
from ..excerpts import LogExcerpt
from ..occurrences import Advice, Matcher, Meaning
from .message_pattern import advised

# In the order of mshadow's TypeFlag, whose numbers are all that some messages print.
_BY_FLAG = ("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool")
_DTYPE = "|".join(sorted(DTYPES, key=lambda name: (-len(name), name)))
_TWO_DTYPES = Advice(
    "Two arrays that must have one dtype have different ones",
    (
        'Cast one of them, as in x.astype("float32"). Arrays from numpy and pandas are often float64, and '
        "labels are often integers.",
        "After net.cast(), give the network its data in that dtype too.",
    ),
)


def _not_in_onednn(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(r"unknown type for (?:MKLDNN|oneDNN|DNNL) (?: : (\d\d?))?")
    if found is None:
        return None
    dtype = _BY_FLAG[int(found[1])] if found[1] and int(found[1]) < len(_BY_FLAG) else "this dtype"
    cures = (
        f'Cast the arrays from {dtype} to float32 before this operator: x.astype("float32") for data, and '
        'net.cast("float32") for a model that runs on the CPU.',
        "Or try it without oneDNN: set MXNET_MKLDNN_ENABLED=0, or MXNET_ONEDNN_ENABLED=0 on MXNet 2.0.",
    )
    summary = f"oneDNN (MKLDNN), which runs this operator on the CPU, does not take {dtype}"
    return Meaning(faults.CALL_UNSUPPORTED.id, advice=Advice(summary, cures))


def _two_dtypes(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        rf"Incompatible attr in node … expected (?:{_DTYPE}) , got (?:{_DTYPE})"
        rf"| data type do not match specified type (?: \. Expected: (?:{_DTYPE}|\d\d?) v\.s\. given"
        rf"(?:{_DTYPE}|\d\d?) )?"
        rf"| This layer requires uniform type (?: \. Expected '(?:{_DTYPE})' v\.s\. given '(?:{_DTYPE})' )?"
        r"| Type inconsistent, Provided | must have the same data type when copying across devices"
        r"| Only support input/output with the same data type | ndarray dtype is different from the target"
        r"| output has invalid dtype | Inferred dtype does not match shared_exec"
        r"| Output buffer dtype is different | Unsupported type promotions between"
    )
    return found and Meaning(faults.CALL_UNSUPPORTED.id, advice=_TWO_DTYPES)


MATCHERS = (
    Matcher("unknown type for", _not_in_onednn),
    Matcher(
        "Incompatible attr in node|do not match specified type|requires uniform type|Type inconsistent"
        "|same data type|dtype is different|has invalid dtype|Inferred dtype does not"
        "|type promotions between",
        _two_dtypes,
    ),
    advised(
        faults.CALL_UNSUPPORTED,
        "float16 fully connected layer|doesn't support fp16|gemm on cpu not implemented|not support float16",
        "This operator has no float16 kernel for the CPU",
        'Run the model on a GPU, or cast it and its data to float32: net.cast("float32").',
        pattern=r"float16 fully connected layer is currently"
        r"| imresize doesn't support fp16 | FP16 gemm on cpu not implemented"
        r"| This operation does not support float16",
    ),
    advised(
        faults.CALL_UNSUPPORTED,
        "This operation only support|only supports float32|only support float32|Unknown type enum"
        "|Unsupported data type",
        "An operator has no kernel for the dtype of its input",
        'Cast the input first, as in x.astype("float32"). Many operators take no integers or booleans.',
        pattern=r"This operation only supports? (?: floating point types | integer types | 32-bit )"
        r"| only supports? float32 | Unknown type enum \d\d? | == -1 :? Unsupported data type \d\d?",
        confidence="likely",
    ),
)
