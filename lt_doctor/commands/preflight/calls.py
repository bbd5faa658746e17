"""The distinct calls of a sized model."""

from __future__ import annotations

from ...engine.naming import without_names
from ...worker.operators import domains, table
from ...worker.operators.attributes import numbers
from ...worker.operators.entry import Trait
from ...worker.spec.call import Call
from ...worker.spec.sizing import SizedCall, Sizing
from ...worker.spec.tensor import DTYPES, Tensor


def of_model(sizing: Sizing, train: bool) -> list[Call]:
    """Return the distinct calls, each with the first layer that makes it. An unsized step has none."""
    with_gradient = _with_gradient(sizing) if train else set()
    makers = {output: step for step in sizing.steps for output in step.outputs}
    # The graph alone shows these. Where an operator runs on such parameters, how that ends takes a run.
    refused = {each.layer for each in sizing.mismatches if not table.lookup(each.operator).misfit}
    refused |= {sizing.rejection.layer} if sizing.rejection else set()
    calls: dict[str, Call] = {}
    for step in sizing.steps:
        places = [at for at in step.inputs if at is not None]
        if len(places) < len(step.inputs) or step.layer in refused:
            continue
        is_trained = any(at in with_gradient for at in step.outputs)
        call = Call(step.operator, _attributes(step, sizing), tuple(sizing.tensors[at] for at in places))
        inputs = tuple(
            call.inputs[slot]._replace(
                gradient=domains.gradient_storage(call, slot) if is_trained and at in with_gradient else None
            )
            for slot, at in enumerate(places)
        )
        in_training = is_trained or (train and table.has(step.operator, Trait.KNOWS_MODE))
        call = call._replace(inputs=inputs, train=in_training, where=step.layer)
        rounded = (_as_rounded(call, slot, at, makers, sizing) for slot, at in enumerate(places))
        call = call._replace(inputs=tuple(rounded))
        first = calls.setdefault(key := repr(without_names(call)), call)
        if first is not call:
            calls[key] = first._replace(same_layers=(*first.same_layers, step.layer))
    return list(calls.values())


def _attributes(step: SizedCall, sizing: Sizing) -> dict[str, str]:
    """Return the step's attributes, with the shape of a new array filled in where the graph left a 0."""
    made = next(iter(step.outputs), None)
    is_open = not step.inputs and 0 in numbers(step.attributes, "shape")
    if not is_open or made is None:
        return step.attributes
    return {**step.attributes, "shape": str(sizing.tensors[made].shape)}


def _with_gradient(sizing: Sizing) -> set[int | None]:
    """Return the tensors that lie on a way from what is trained to the model's results."""
    tensors = sizing.tensors
    fed: set[int | None] = {at for at, tensor in enumerate(tensors) if tensor.gradient}
    if not fed or len(sizing.steps) == 1:  # then it is a part of a model, whose data has a gradient too
        fed |= {at for at, tensor in enumerate(tensors) if tensor.role == "input"}
    fed = {at for at in fed if at is not None and DTYPES[tensors[at].dtype].is_float}
    for step in sizing.steps:
        if not table.has(step.operator, Trait.STOPS_GRADIENT) and fed.intersection(step.inputs):
            fed |= {at for at in step.outputs if at is not None and DTYPES[tensors[at].dtype].is_float}
    reached = fed.intersection(sizing.outputs)
    for step in reversed(sizing.steps):
        if reached.intersection(step.outputs):
            reached |= fed.intersection(step.inputs)
    return reached


def _as_rounded(
    call: Call, slot: int, at: int | None, makers: dict[int | None, SizedCall], sizing: Sizing
) -> Tensor:
    """Return an input of ids in the float that has rounded them on their way, if one has."""
    tensor, domain = call.inputs[slot], domains.domain(call, slot)
    while at is not None and domain and domains.counts(call, slot):
        dtype = DTYPES[sizing.tensors[at].dtype]
        if dtype.is_float and dtype.exact_up_to < min(max(domain.limits), DTYPES[tensor.dtype].exact_up_to):
            tensor = tensor._replace(dtype=sizing.tensors[at].dtype)
        maker = makers.get(at)
        at = maker.inputs[0] if maker and table.has(maker.operator, Trait.KEEPS_VALUES) else None
    return tensor
