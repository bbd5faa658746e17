"""Every shape of a graph at one batch, found node by node."""

from typing import Dict, List, NamedTuple, Optional, Set, Tuple

from ...operators import table
from ...operators.entry import Trait
from ...spec.tensor import Shape, element_count
from .graph import UNKNOWN, NodeEntry, SymbolNode, is_known
from .inference import Inferred, NodeInference, RejectedError, Shapes, UnknownOperatorError


class NodeMismatch(NamedTuple):
    """A tensor whose shape is not the one that a node needs."""

    node: int
    entry: NodeEntry
    declared: Shape
    needed: Shape
    data_shape: Optional[Shape]
    is_refused: bool


class NodeRejection(NamedTuple):
    node: int
    input_shapes: List[Shape]
    message: str


class Layout:
    """The shapes that follow from those of the variables, and whatever stood in the way."""

    def __init__(
        self, nodes: List[SymbolNode], variables: Dict[str, Shape], operators: NodeInference
    ) -> None:
        self._nodes, self._variables, self._operators = nodes, variables, operators
        self._walk({})

    def known(self) -> Dict[NodeEntry, Shape]:
        return {
            entry: shape for entry, shape in self._shapes.items() if shape is not None and is_known(shape)
        }

    def unsized(self) -> List[SymbolNode]:
        return [node for at, node in enumerate(self._nodes) if not is_known(self._shapes.get((at, 0)))]

    def work_backwards(self) -> None:
        """Fill in what only a later node determines: an initial state, or a weight that is reshaped first."""
        unsized = self.unsized()
        if unsized and not self.rejection:
            inferred = self._operators.whole_graph(self._nodes, self._variables)
            # Only the sources are taken on trust. What follows from them is worked out as before.
            # A source may be sized by now, but too late for its first reader, as a GRU's state is.
            known = self.known()
            sources = (
                at for at, node in enumerate(self._nodes) if not node.inputs and self.output_counts[at] < 2
            )
            names = {at: self._nodes[at].name for at in sources}
            self._walk({name: known.get((at, 0), inferred.get(name)) for at, name in names.items()})

    def _walk(self, hints: Dict[str, Optional[Shape]]) -> None:
        self._shapes: Dict[NodeEntry, Optional[Shape]] = {}
        self._mismatched: Set[NodeEntry] = set()
        self.output_counts: Dict[int, int] = {}
        self.mismatches: List[NodeMismatch] = []
        self.rejection: Optional[NodeRejection] = None
        self.unknown_operators: Dict[str, str] = {}  # MXNet's complaint, by node name
        for position, node in enumerate(self._nodes):
            outputs: Shapes = [self._variables.get(node.name)] if node.is_variable else self._visit(position)
            if is_known(hints.get(node.name)):
                outputs = [hints[node.name]]
            self.output_counts[position] = len(outputs)
            self._shapes.update({(position, index): shape for index, shape in enumerate(outputs)})

    def _visit(self, position: int) -> Shapes:
        node = self._nodes[position]
        given = [self._shapes.get(entry) for entry in node.inputs]
        if given and given[0] is None and not any(given):
            return []
        try:
            (needed, outputs), is_refused = self._infer(node, given)
        except UnknownOperatorError as error:
            self.unknown_operators[node.name] = str(error)
            return []
        except RejectedError as error:
            # With an input missing, the complaint may be about just that.
            read = given[:1] if table.has(node.operator, Trait.WEIGHTED) else given
            if self.rejection is None and all(map(is_known, read)):
                shapes = [shape for shape in given if shape is not None and is_known(shape)]
                self.rejection = NodeRejection(position, shapes, str(error))
            return []
        for entry, has, needs in zip(node.inputs, given, needed):
            if has is None or needs is None or _agrees(has, needs):
                self._shapes[entry] = has if is_known(has) else needs or has
            elif entry not in self._mismatched and (is_refused or element_count(has) < element_count(needs)):
                self._mismatched.add(entry)
                self.mismatches.append(NodeMismatch(position, entry, has, needs, given[0], is_refused))
        return outputs

    def _infer(self, node: SymbolNode, given: Shapes) -> Tuple[Inferred, bool]:
        """Return the node's shapes, and whether MXNet refuses those of its parameters.

        Some operators rewrite a wrong parameter shape and some raise: those are asked again without it.
        """
        try:
            return self._operators.shapes(node, given), False
        except RejectedError as error:
            computed = [
                None if slot and self._nodes[entry[0]].is_variable else shape
                for slot, (entry, shape) in enumerate(zip(node.inputs, given))
            ]
            if computed == given or not is_known(given[0]):
                raise
            try:
                needed, outputs = self._operators.shapes(node, computed)
            except RejectedError:
                raise error from None
            pairs = [(has, needs) for has, needs in zip(given, needed) if has and needs and is_known(needs)]
            if all(_agrees(has, needs) for has, needs in pairs):
                raise
            return (needed, outputs), True


def _agrees(has: Shape, needs: Shape) -> bool:
    return len(has) == len(needs) and all(a == b or UNKNOWN in (a, b) for a, b in zip(has, needs))
