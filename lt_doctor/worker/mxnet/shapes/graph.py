"""A symbol's JSON as plain Python: its nodes, and which variables are parameters. Needs no MXNet."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Set, Tuple

from ...operators import table
from ...operators.attributes import numbers
from ...operators.entry import Trait
from ...spec.tensor import DTYPES, Shape, Storage

NodeEntry = Tuple[int, int]  # a node's position, and which of its outputs

UNKNOWN = -1  # a dimension that is not known yet

# MXNet's codes, as `__dtype__` and `__storage_type__` hold them.
_DTYPES_BY_CODE = {str(dtype.code): name for name, dtype in DTYPES.items()}
_STORAGE_BY_CODE: Dict[str, Storage] = {"1": "row_sparse", "2": "csr"}

_STATISTIC = re.compile(r"(moving|running)_(mean|var|avg|inv_var)$")
_PARAMETER = re.compile(r"(^|[_.])(weight|bias|gamma|beta|parameters|const)$")
_DATA = re.compile(r"(^|_)(data|label)s?\d*$")
_LABEL = re.compile(r"(^|_)(label|target)s?\d*$")
_LENGTH = re.compile(r"(?<![\w.])(?<!e[-+])(\d{1,40})L?(?![\w.])")  # no part of a fraction or of "float16"
_WHOLE_NUMBER = re.compile(r"-?\d{1,40}")


class SymbolNode(NamedTuple):
    name: str
    operator: str  # "null" for a variable
    attributes: Dict[str, str]
    inputs: List[NodeEntry]
    subgraphs: List[Any]
    # Attributes that were computed from the batch, as they read at twice the declared one.
    doubled: Dict[str, str]

    @property
    def is_variable(self) -> bool:
        return self.operator == "null"


def variable(name: str) -> SymbolNode:
    return SymbolNode(name, "null", {}, [], [], {})


def read_nodes(symbol: Dict[str, Any]) -> List[SymbolNode]:
    return [
        SymbolNode(
            node["name"],
            node["op"],
            # Older versions wrote "param" and "attr".
            {**node.get("param", {}), **node.get("attr", {}), **node.get("attrs", {})},
            [(entry[0], entry[1]) for entry in node["inputs"]],
            node.get("subgraphs", []),
            node.get("doubled", {}),
        )
        for node in symbol["nodes"]
    ]


def parameter_names(nodes: List[SymbolNode]) -> Set[str]:
    """Return the variables that are parameters, by their place, their name and what they declare."""
    weights = {
        source for node in nodes if table.has(node.operator, Trait.WEIGHTED) for source, _ in node.inputs[1:]
    }
    return {
        node.name
        for position, node in enumerate(nodes)
        if node.is_variable
        and not _DATA.search(node.name)
        and (
            position in weights
            or _PARAMETER.search(node.name)
            or is_statistic(node.name)
            or "__init__" in node.attributes
            or "__lr_mult__" in node.attributes
            or is_known(declared_shape(node))
        )
    }


def is_statistic(name: str) -> bool:
    """Whether a variable is a running mean or variance, a parameter that is not trained."""
    return bool(_STATISTIC.search(name))


def is_label(name: str) -> bool:
    return bool(_LABEL.search(name))


def layer_of(parameter: str) -> str:
    """Return a parameter's layer: dense0 for dense0_weight, and features.0 for features.0.weight."""
    return _PARAMETER.sub("", _STATISTIC.sub("", parameter)).rstrip("_.") or parameter


def declared_shape(variable: SymbolNode) -> Optional[Shape]:
    return with_unknowns(numbers(variable.attributes, "__shape__"))


def declared_dtype(variable: SymbolNode) -> Optional[str]:
    return _DTYPES_BY_CODE.get(variable.attributes.get("__dtype__", ""))


def declared_storage(variable: SymbolNode) -> Storage:
    return _STORAGE_BY_CODE.get(variable.attributes.get("__storage_type__", ""), "default")


def with_unknowns(shape: Optional[Shape]) -> Optional[Shape]:
    """Return a shape with UNKNOWN for each 0, or None for (), as they are meant outside NumPy's semantics."""
    return tuple(n if n > 0 else UNKNOWN for n in shape) if shape else None


def is_known(shape: Optional[Shape]) -> bool:
    return shape is not None and UNKNOWN not in shape


def lengths_in(attributes: Dict[str, str]) -> List[int]:
    """Return the whole numbers that may be lengths or positions, without their signs."""
    return [int(n) for key, text in attributes.items() if _holds_lengths(key) for n in _LENGTH.findall(text)]


def with_lengths(attributes: Dict[str, str], others: Dict[int, int]) -> Dict[str, str]:
    def replaced(text: str) -> str:
        return _LENGTH.sub(lambda match: str(others.get(int(match.group(1)), match.group())), text)

    return {key: replaced(text) if _holds_lengths(key) else text for key, text in attributes.items()}


def _holds_lengths(key: str) -> bool:
    return not key.startswith("__") and key not in ("scalar", "num_args", "a_min", "a_max", "value")


def extrapolate(declared: str, doubled: str, batch: int, declared_batch: int) -> str:
    """Return an attribute at another batch, given that its numbers change in proportion."""
    others = map(int, _WHOLE_NUMBER.findall(doubled))

    def at_batch(match: Any) -> str:
        first = int(match.group())
        return str(first + (next(others, first) - first) * (batch - declared_batch) // declared_batch)

    return _WHOLE_NUMBER.sub(at_batch, declared)
