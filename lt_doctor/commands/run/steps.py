"""From what a job has taped to a `Step`."""

from __future__ import annotations

from ...engine.session import Session
from ...worker.guard_messages import Array, Message
from ...worker.spec.call import GRAPH, Call, Spelling
from ...worker.spec.step import ENTERING, Block, Head, Node, Source, Step, StepInput
from ...worker.spec.tensor import element_count
from . import decoding, packed_functions
from .sessions import size_of


class NotAStepError(Exception):
    """The message says which call of the tape no worker can make."""


def of_graph(message: Message) -> Step:
    """Return the step that is one forward pass of the message's graph."""
    sources = tuple((ENTERING, at) for at in range(len(message["inputs"])))
    return Step(tuple(map(_input_of, message["inputs"], message["names"])), (_graph_node(message, sources),))


def of_call(message: Message) -> Step:
    """Return the step that is the message's call alone."""
    sources = tuple((ENTERING, at) for at in range(len(message["inputs"])))
    return Step(tuple(map(_input_of, message["inputs"])), (Node(decoding.as_made(message), sources),))


def of_tape(session: Session, message: Message) -> Step:
    """Return the message's step. A call of the tape may become several nodes."""
    inputs = list(map(_input_of, message["inputs"]))
    nodes: list[Node] = []
    positions = {ENTERING: ENTERING}

    def moved(source: Source) -> Source:
        return positions[source[0]], source[1]

    for position, taped in enumerate(message["calls"]):
        said, sources = taped["message"], tuple(map(moved, taped["inputs"]))
        if said["about"] == "view":
            nodes += _view_nodes(said, sources[0], len(nodes))
        elif said["about"] == "graph":
            if len(sources) != len(said["names"]):
                raise NotAStepError(f"the graph at {said['where']} has a Custom operator")
            nodes.append(_graph_node(said, sources))
            for (kind, at), array, name in zip(sources, said["inputs"], said["names"]):
                if kind == ENTERING:  # an executor keeps the gradients apart from its arrays
                    inputs[at] = _input_of(message["inputs"][at] if said["is_block"] else array, name)
        else:
            nodes.append(_call_node(session, said, sources))
        positions[position] = len(nodes) - 1
    gradients = [*map(moved, message["head_gradients"]), *[None] * len(message["heads"])]
    heads = tuple(Head(moved(source), gradient) for source, gradient in zip(message["heads"], gradients))
    return Step(tuple(inputs), tuple(nodes), heads, message.get("has_backward", False))


def working_bytes(session: Session, message: Message) -> int:
    """Return about how much memory the tensors inside the message's step take."""
    total = 0
    for said in (each["message"] for each in message["calls"]):
        is_a_graph = said["about"] == "graph"
        tensors = (
            size_of(session, decoding.graph_of(said)).tensors
            if is_a_graph
            else map(decoding.tensor_of, said["inputs"][:1])
        )
        total += sum(
            each.dense_bytes for each in tensors if each.storage == "default" and each.role != "parameter"
        )
    return total


def _input_of(array: Array, name: str = "") -> StepInput:
    tensor, grad_req = decoding.tensor_of(array, name), array.get("grad_req", "write")
    gradient = None if grad_req == "null" else tensor.gradient
    is_a_parameter = gradient is not None or decoding.names_a_parameter(name)
    return StepInput(
        tensor._replace(gradient=gradient, role="parameter" if is_a_parameter else "input"),
        grad_req if gradient else "write",
    )


def _graph_node(message: Message, sources: tuple[Source, ...]) -> Node:
    tensors = tuple(map(decoding.tensor_of, message["inputs"]))
    call = Call(
        GRAPH, {}, tensors, message["train_mode"], message["where"], Spelling(numpy_mode=message["numpy"])
    )
    flags = tuple((name, text) for name, text in message.get("flags", ()))
    block = Block(message["symbol"], tuple(message["names"]), flags, is_executor=not message["is_block"])
    return Node(call, sources, message["train"], block)


def _call_node(session: Session, message: Message, sources: tuple[Source, ...]) -> Node:
    call = packed_functions.as_call(session, message) if message["about"] == "function" else message
    if isinstance(call, packed_functions.Untraced):
        raise NotAStepError(f"{message['operator']} at {message['where']} could not be traced")
    taken = tuple(sources[slot] for slot in decoding.slots_of(call, message))
    return Node(decoding.as_made(call), taken, message["train"])


def _view_nodes(message: Message, source: Source, position: int) -> list[Node]:
    base, shape, rows = message["inputs"][0], tuple(message["shape"]), message["rows"]
    spelling = Spelling(numpy_mode=not shape or not base["shape"] or not element_count(shape))
    calls = [("slice_axis", {"axis": "0", "begin": str(rows[0]), "end": str(rows[1])})] if rows else []
    if not rows and shape == tuple(base["shape"]):
        calls.append(("_copy", {}))
    elif not rows or len(shape) != len(base["shape"]):
        calls.append(
            ("_np_reshape", {"newshape": str(shape)})
            if spelling.numpy_mode
            else ("Reshape", {"shape": str(shape)})
        )
    return [
        Node(
            Call(*call, train=message["train_mode"], spelling=spelling),
            ((position, 0) if at else source,),
            message["train"],
        )
        for at, call in enumerate(calls)
    ]
