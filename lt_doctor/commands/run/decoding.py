"""From what a job says of a call or a graph to the values that are rehearsed."""

from __future__ import annotations

import json
import re

from ...worker.guard_messages import Array, Message
from ...worker.operators import domains, table
from ...worker.operators.entry import Trait
from ...worker.spec.call import Call, Spelling
from ...worker.spec.sizing import Graph
from ...worker.spec.tensor import Tensor

_PARAMETER = re.compile(r"(weight|bias|gamma|beta|mean|var|parameters)$")


def tensor_of(array: Array, name: str = "") -> Tensor:
    return Tensor(
        name, tuple(array["shape"]), array["dtype"], array["storage"], gradient=array.get("gradient")
    )


def gpu_of(message: Message) -> int | None:
    """Return the index of the GPU that computes the message's call, or None for the CPU."""
    for array in message.get("inputs", ()):
        if array["gpu"] is not None:
            return array["gpu"]
    named = re.fullmatch(r"gpu\((\d+)\)", message.get("attributes", {}).get("ctx", ""))
    return int(named[1]) if named else None


def touches_a_gpu(message: Message) -> bool:
    out = message.get("out")
    return gpu_of(message) is not None or (out is not None and out["gpu"] is not None)


def computes(message: Message) -> bool:
    """Return whether the call is worth a rehearsal.

    A Custom operator is the job's own Python, whose calls are seen. Sparse zeros hold nothing. Whether an
    image decodes depends on its bytes alone.
    """
    out = message.get("out")
    is_sparse_zeros = not message["inputs"] and out is not None and out["storage"] != "default"
    return not (message["operator"] == "Custom" or is_sparse_zeros or has_trait(message, Trait.DECODES))


def has_trait(message: Message, trait: Trait) -> bool:
    """Return whether a call's operator has the trait, or the operator that a function is named after."""
    module, _, name = message.get("operator", "").rpartition(".")
    return any(table.has(prefix + name, trait) for prefix in (("_npi_", "_npx_") if module else ("",)))


def names_a_parameter(name: str) -> bool:
    return bool(_PARAMETER.search(name))


def slots_of(call: Message, message: Message) -> list[int]:
    """Return where each input of a call is among those of the message that it was traced from."""
    places = {id(array): slot for slot, array in enumerate(message["inputs"])}
    return [places[id(array)] for array in call["inputs"]]


def statistics_of(message: Message) -> list[int]:
    """Return which inputs of a call, a function or a graph are running statistics that it moves."""
    if not (message.get("train") and message.get("train_mode")):
        return []
    if message["about"] == "graph":
        nodes = json.loads(message["symbol"])["nodes"]
        layers = (each for each in nodes if table.has(each["op"], Trait.RUNNING_STATISTICS))
        names = {nodes[entry[0]]["name"] for layer in layers for entry in layer["inputs"][-2:]}
        return [slot for slot, name in enumerate(message["names"]) if name in names]
    slots = list(range(len(message.get("inputs", ()))))
    return slots[-2:] if has_trait(message, Trait.RUNNING_STATISTICS) else []


def as_made(message: Message) -> Call:
    """Return the call in the job's training mode. What an operator learns from `out` becomes an attribute."""
    operator, inputs, out = message["operator"], tuple(map(tensor_of, message["inputs"])), message.get("out")
    attributes = {name: value for name, value in message["attributes"].items() if name != "ctx"}
    if out and operator == "_copyto":
        if out["storage"] != inputs[0].storage:
            operator, attributes = "cast_storage", {"stype": out["storage"]}
        elif out["dtype"] != inputs[0].dtype:
            operator, attributes = "Cast", {"dtype": out["dtype"]}
        else:
            operator = "_copy"
    elif out and not inputs:
        if operator == "_set_value":
            operator, attributes = "_full", {"value": attributes["src"]}
        if table.has(operator, Trait.FILLS_OUT):
            attributes.update(shape=str(tuple(out["shape"])), dtype=out["dtype"])
    spelling = Spelling(numpy_mode=message["numpy"])
    return Call(operator, attributes, inputs, message["train_mode"], message["where"], spelling)


def call_of(message: Message) -> Call:
    """Return the call as it is rehearsed."""
    call = as_made(message)._replace(train=message["train"] and bool(message["inputs"]))
    # An input with no buffer of its own may still pass a gradient on, so each input gets one.
    inputs = tuple(
        each._replace(gradient=domains.gradient_storage(call, slot)) for slot, each in enumerate(call.inputs)
    )
    return in_its_mode(call._replace(inputs=inputs), message)


def in_its_mode(call: Call, message: Message) -> Call:
    """Return the call in the job's mode, which may record without training, or train without recording."""
    if call.train and not message["train_mode"] and not table.has(call.operator, Trait.KNOWS_MODE):
        call = call._replace(predicts=True)
    if not table.has(call.operator, Trait.RUNNING_STATISTICS) or message["train"] == message["train_mode"]:
        return call
    if message["train_mode"]:
        return call._replace(train=True)
    return call._replace(attributes={**call.attributes, "use_global_stats": "True"})


def in_its_graph(call: Call, message: Message) -> Call:
    """Return a call of the message's graph in the job's mode, placed as "file:line, layer"."""
    return in_its_mode(call, message)._replace(where=f"{message['where']}, {call.where}")


def graph_of(message: Message) -> Graph:
    inputs, parameters = [], []
    for name, array, is_trained in zip(message["names"], message["inputs"], message["trained"]):
        tensor = tensor_of(array, name)._replace(batch_axis=None)  # no batch is searched for
        if is_trained or names_a_parameter(name):
            has_gradient = is_trained and not name.endswith(("mean", "var"))
            gradient = (tensor.gradient or "default") if has_gradient else None
            parameters.append(tensor._replace(role="parameter", gradient=gradient))
        else:
            inputs.append(tensor._replace(gradient=None))
    are_said = any("gradient" in array for array in message["inputs"])
    return Graph(message["symbol"], tuple(inputs), tuple(parameters), fixed_gradients=are_said)


def as_graph(call: Call) -> Graph:
    """Return a graph of this one call, which shows what it does with sparse inputs."""
    inputs = tuple(
        each._replace(name=f"input {at}", batch_axis=None) for at, each in enumerate(call.inputs, 1)
    )
    node = {"op": call.operator, "name": call.operator, "attrs": call.attributes}
    symbol = {
        "nodes": [
            *({"op": "null", "name": tensor.name, "inputs": []} for tensor in inputs),
            {**node, "inputs": [[at, 0, 0] for at in range(len(inputs))]},
        ],
        "arg_nodes": list(range(len(inputs))),
        "heads": [[len(inputs), 0, 0]],
        "attrs": {"mxnet_version": ["int", 10500]},
    }
    return Graph(json.dumps(symbol), inputs)
