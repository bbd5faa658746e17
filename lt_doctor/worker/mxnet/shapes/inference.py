"""One operator's true shapes and dtypes: MXNet's inference on that node alone, kept from overflowing."""

import ctypes
import json
import re
from functools import partial
from typing import Any, Dict, List, Optional, Sequence, Tuple

from ...operators import table
from ...spec.error_text import short_error
from ...spec.tensor import Shape, element_count
from ..compat import load_symbol
from .graph import UNKNOWN, NodeEntry, SymbolNode, is_known, lengths_in, variable, with_lengths, with_unknowns

Shapes = Sequence[Optional[Shape]]
Inferred = Tuple[Shapes, Shapes]  # what the inputs need to be, and the outputs

_INT32_MAX = 2**31 - 1
# Divisible by every likely stride and number of splits, so that a stand-in divides as the true size does.
_PERIOD = 2**10 * 3**2 * 5 * 7
# Attributes that are no argument of the operator. Old files write them without the underscores.
_HINT = re.compile(r"^__|(ctx_group|lr_mult|wd_mult|force_mirroring|mirror_stage)$")


class UnknownOperatorError(Exception):
    """This MXNet cannot build the node."""


class RejectedError(Exception):
    """The operator does not take these shapes."""


class NodeInference:
    """MXNet's inference for single nodes. Answers are remembered, since a network repeats its layers."""

    def __init__(self, mxnet: Any, numpy_shapes: bool) -> None:
        self._mxnet = mxnet
        self._version = _version(mxnet)
        self.numpy_shapes = numpy_shapes
        self._int64 = getattr(mxnet.ndarray.ndarray, "_int64_enabled", bool)()
        self._symbols: Dict[str, Any] = {}
        self._shapes: Dict[Any, Inferred] = {}
        self._dtypes: Dict[Any, Optional[Tuple[List[str], List[str]]]] = {}

    def shapes(self, node: SymbolNode, inputs: Shapes) -> Inferred:
        key = (_alone(node, self._version), tuple(inputs))
        if key not in self._shapes:
            self._shapes[key] = _by_rule(node, inputs) or self._by_mxnet(node, inputs)
        return self._shapes[key]

    def dtypes(
        self, node: SymbolNode, inputs: Sequence[Optional[str]]
    ) -> Optional[Tuple[List[str], List[str]]]:
        """Return the dtypes of the inputs and of the outputs, or None if MXNet cannot tell."""
        key = (_alone(node, self._version), tuple(inputs))
        if key not in self._dtypes:
            try:
                symbol = self._symbol(key[0])
                # Since 1.5, infer_type itself prints its arguments when it fails.
                infer = (
                    partial(symbol._infer_type_impl, False) if self._version >= 10500 else symbol.infer_type
                )
                arguments, outputs, states = infer(**_by_name(inputs))
                found = _in_order(symbol, arguments, outputs, states, len(inputs))
                self._dtypes[key] = [dtype_name(t) for t in found[0]], [dtype_name(t) for t in found[1]]
            except Exception:  # it fails in many ways, and the caller has a fallback
                self._dtypes[key] = None
        return self._dtypes[key]

    def whole_graph(self, nodes: List[SymbolNode], variables: Dict[str, Shape]) -> Dict[str, Optional[Shape]]:
        """Return each node's shape as MXNet infers all at once. That works backwards, but may overflow."""
        last = [[position, 0, 0] for position in range(len(nodes))]
        try:
            symbol = load_symbol(self._mxnet, _symbol_json(nodes, last, self._version))
            given = {name: self._for_mxnet(shape) for name, shape in variables.items()}
            shapes = symbol.infer_shape_partial(**given)[1]
            return {node.name: self._from_mxnet(shape) for node, shape in zip(nodes, shapes)}
        except Exception:
            return {}

    def alone(self, node: SymbolNode) -> Any:
        """Return a symbol of that node, whose variables are input0, input1, ..."""
        internals = self._symbol(_alone(node, self._version))
        return self._mxnet.sym.Group([internals[at] for at in range(len(node.inputs), len(internals))])

    def json_of(self, nodes: List[SymbolNode], heads: Sequence[NodeEntry]) -> str:
        return _symbol_json(nodes, [[position, output, 0] for position, output in heads], self._version)

    def _symbol(self, text: str) -> Any:
        if text not in self._symbols:
            try:
                self._symbols[text] = load_symbol(self._mxnet, text).get_internals()
            except Exception as error:
                raise UnknownOperatorError(short_error(error)) from None
        return self._symbols[text]

    def _by_mxnet(self, node: SymbolNode, inputs: Shapes) -> Inferred:
        lengths = {n for shape in inputs for n in shape or ()}
        # A slice's end may lie far past its axis, and then it is no length.
        is_cut = "begin" in node.attributes and max(lengths, default=0) <= _INT32_MAX
        too_long = sorted(
            n for n in lengths.union(() if is_cut else lengths_in(node.attributes)) if n > _INT32_MAX
        )

        def infer(stand_ins: Dict[int, int]) -> Inferred:
            short = node._replace(attributes=with_lengths(node.attributes, stand_ins)) if stand_ins else node
            return self._infer(self._symbol(_alone(short, self._version)), _replaced(inputs, stand_ins))

        if self._int64 or not too_long:
            return infer({})
        # Such a length cannot be passed in, or comes back cut to 32 bits. Infer with a shorter stand-in, see
        # how each result moves when the stand-in does, and follow that line out to the true length.
        stand_ins = {n: (256 + 2 * rank) * _PERIOD + n % _PERIOD for rank, n in enumerate(too_long)}
        start = result = infer(stand_ins)
        for n, stand_in in stand_ins.items():
            moved = infer({**stand_ins, n: stand_in + _PERIOD})
            periods = (n - stand_in) // _PERIOD
            result = (
                _extended(result[0], start[0], moved[0], periods),
                _extended(result[1], start[1], moved[1], periods),
            )
        return result

    def _infer(self, symbol: Any, inputs: Shapes) -> Inferred:
        given = _by_name([None if shape is None else self._for_mxnet(shape) for shape in inputs])
        try:
            arguments, outputs, states = symbol.infer_shape_partial(**given)
        except Exception as error:
            raise RejectedError(short_error(error)) from None
        if arguments is None:
            return inputs, []
        needed, made = _in_order(symbol, arguments, outputs, states, len(inputs))
        return [self._from_mxnet(shape) for shape in needed], [self._from_mxnet(shape) for shape in made]

    def _for_mxnet(self, shape: Shape) -> Shape:
        return shape if self.numpy_shapes else tuple(0 if n == UNKNOWN else n for n in shape)

    def _from_mxnet(self, shape: Optional[Shape]) -> Optional[Shape]:
        return shape if self.numpy_shapes else with_unknowns(shape)


def _by_rule(node: SymbolNode, inputs: Shapes) -> Optional[Inferred]:
    """Return the shapes by the table's rule, or None if there is none or MXNet can count the sizes."""
    inference = table.lookup(node.operator).inference
    rule, read = inference.shapes, inputs[:1] if inference.from_data else inputs
    known = [shape for shape in read if shape is not None and is_known(shape)]
    if rule is None or len(known) < len(read):
        return None
    try:
        needed, outputs = rule(node.attributes, known)
    except (ValueError, LookupError, ArithmeticError, TypeError) as error:
        if any(element_count(shape) > _INT32_MAX for shape in known):
            raise RejectedError(str(error)) from None
        return None
    if all(element_count(shape) <= _INT32_MAX for shape in needed + outputs):
        return None
    return needed[: len(inputs)], outputs


def _alone(node: SymbolNode, version: int) -> str:
    count = len(node.inputs)
    variables = [variable(f"input{slot}") for slot in range(count)]
    operator = node._replace(name="operator", inputs=[(slot, 0) for slot in range(count)])
    return _symbol_json([*variables, operator], [[count, 0, 0]], version)


def _symbol_json(nodes: List[SymbolNode], heads: List[List[int]], version: int) -> str:
    written = []
    for node in nodes:
        # What a variable declares is passed in instead: MXNet would read it in 32 bits.
        attributes = {} if node.is_variable else node.attributes
        entry = {
            "op": node.operator,
            "name": node.name,
            "attrs": {key: value for key, value in attributes.items() if not _HINT.search(key)},
            "inputs": [[source, output, 0] for source, output in node.inputs],
        }
        written.append({**entry, "subgraphs": node.subgraphs} if node.subgraphs else entry)
    variables = [position for position, node in enumerate(nodes) if node.is_variable]
    # Given any version but its own, MXNet upgrades the graph, and says so on standard error.
    attrs = {"mxnet_version": ["int", version]}
    return json.dumps({"nodes": written, "arg_nodes": variables, "heads": heads, "attrs": attrs})


def _version(mxnet: Any) -> int:
    version = ctypes.c_int()
    mxnet.base._LIB.MXGetVersion(ctypes.byref(version))
    return version.value


def _by_name(inputs: Sequence[Any]) -> Dict[str, Any]:
    return {f"input{slot}": value for slot, value in enumerate(inputs) if value is not None}


def _in_order(symbol: Any, arguments: Any, outputs: Any, states: Any, count: int) -> Tuple[Any, Any]:
    named = dict(zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states))
    # The internals of a lone node are its inputs, then its outputs.
    return [named[f"input{slot}"] for slot in range(count)], outputs[count:]


def dtype_name(dtype: Any) -> str:
    import numpy  # here, since the doctor imports this module and may have no numpy

    return "bfloat16" if numpy.dtype(dtype).names else str(numpy.dtype(dtype).name)


def _replaced(shapes: Shapes, stand_ins: Dict[int, int]) -> Shapes:
    return [shape and tuple(stand_ins.get(n, n) for n in shape) for shape in shapes]


def _extended(shapes: Shapes, start: Shapes, moved: Shapes, periods: int) -> Shapes:
    return [
        shape and tuple(n + (b - a) * periods for n, a, b in zip(shape, before or (), after or ()))
        for shape, before, after in zip(shapes, start, moved)
    ]
