"""The values of this package as JSON, and back: how they reach a worker, and the cache."""

from typing import Any, Dict

from .call import Call, Spelling
from .cure import Cast, OtherAttributes, OtherCall, Setting, SliceBatch
from .patch import Patch
from .rehearsal import SavedInputs
from .sizing import Graph, Mismatch, Rejection, SizedCall, Sizing
from .solution import Input, Script, Solution, Target
from .step import Block, Head, Node, Step, StepInput
from .tensor import Origin, Tensor

_TAG = "@"
_CALLS = (Call, Spelling, Tensor, Origin)
_CURES = (Cast, OtherAttributes, OtherCall, Patch, Setting, SliceBatch)
_PROBES = (Input, Script, Solution, Target)
_MODELS = (Graph, Mismatch, Rejection, Sizing, SizedCall)
_STEPS = (Block, Head, Node, SavedInputs, Step, StepInput)
_RECORDS: Dict[str, Any] = {kind.__name__: kind for kind in (*_CALLS, *_CURES, *_PROBES, *_MODELS, *_STEPS)}


def encode(value: Any) -> Any:
    """Return the value for JSON. A record names its kind, and leaves out fields that have their defaults."""
    if type(value).__name__ in _RECORDS:
        defaults = value._field_defaults
        fields = {
            name: v for name, v in zip(value._fields, value) if name not in defaults or v != defaults[name]
        }
        return {_TAG: [type(value).__name__, encode(fields)]}
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    return value


def decode(value: Any, sequence: type = list) -> Any:
    """Return the value that was encoded. Inside a record, an array is a tuple."""
    if isinstance(value, list):
        return sequence(decode(item, sequence) for item in value)
    if not isinstance(value, dict):
        return value
    if isinstance(value.get(_TAG), list):
        name, fields = value[_TAG]
        return _RECORDS[name](**decode(fields, tuple))
    return {key: decode(item, sequence) for key, item in value.items()}
