"""The fused RNN, and the CTC loss. Their data is (step, sample, feature)."""

from typing import Iterator, List, Sequence, Tuple

from ...spec.call import Call
from ...spec.tensor import Shape, element_count
from ..formula import Array, attribute, integers, require
from ..lazy import numpy
from .special import log_softmax, sigmoid


def _cut(vector: Array, shapes: Sequence[Shape]) -> Iterator[Array]:
    ends = numpy.cumsum([element_count(shape) for shape in shapes])
    require(ends[-1] == vector.size, "the parameters do not fit the layers")
    return (part.reshape(shape) for part, shape in zip(numpy.split(vector.ravel(), ends[:-1]), shapes))


def _unpacked(call: Call, parameters: Array, width: int, directions: int) -> List[List[Array]]:
    """Return the weights, then the two biases, of each layer and direction. MXNet packs all weights first."""
    hidden, projected = attribute(call, "state_size"), attribute(call, "projection_size", None)
    rows = hidden * {"lstm": 4, "gru": 3, "rnn_relu": 1, "rnn_tanh": 1}[attribute(call, "mode")]
    emitted = projected or hidden
    widths = [width] * directions + [emitted * directions] * directions * (attribute(call, "num_layers") - 1)
    projection = [(projected, hidden)] if projected else []
    shapes = [[(rows, n), (rows, emitted), *projection] for n in widths]
    parts = _cut(parameters, [*(shape for cell in shapes for shape in cell), *[(rows,)] * 2 * len(widths)])
    weights = [[next(parts) for _ in cell] for cell in shapes]
    return [[*cell, next(parts), next(parts)] for cell in weights]


def _next_states(call: Call, fed: Array, recurrent: Array, states: Sequence[Array]) -> List[Array]:
    """Return a cell's states after one step, from the terms of its input and of its last output."""
    mode = attribute(call, "mode")
    if mode == "gru":
        (reset, update, new), (old_reset, old_update, old) = (
            numpy.split(fed, 3, 1),
            numpy.split(recurrent, 3, 1),
        )
        kept = sigmoid(update + old_update)
        return [kept * states[0] + (1 - kept) * numpy.tanh(new + sigmoid(reset + old_reset) * old)]
    if mode == "lstm":
        enter, forget, new, leave = numpy.split(fed + recurrent, 4, 1)
        cell = sigmoid(forget) * states[1] + sigmoid(enter) * numpy.tanh(new)
        if attribute(call, "lstm_state_clip_min", None) is not None:
            cell = cell.clip(attribute(call, "lstm_state_clip_min"), attribute(call, "lstm_state_clip_max"))
        return [sigmoid(leave) * numpy.tanh(cell), cell]
    return [numpy.tanh(fed + recurrent) if mode == "rnn_tanh" else numpy.maximum(fed + recurrent, 0)]


def _run(
    call: Call, x: Array, cell: Sequence[Array], states: Sequence[Array], is_live: Array
) -> Tuple[Array, Sequence[Array]]:
    """Return one direction's outputs and last states. A step that is not live gives 0, and is skipped."""
    weight, recurrent_weight, *projection, bias, recurrent_bias = cell
    fed, outputs = numpy.tensordot(x, weight, (2, 1)) + bias, []
    for step, live in zip(fed, is_live):
        new = _next_states(call, step, states[0] @ recurrent_weight.T + recurrent_bias, states)
        if projection:
            new[0] = new[0] @ projection[0].T
        states = [numpy.where(live, after, before) for after, before in zip(new, states)]
        outputs.append(numpy.where(live, new[0], 0))
    return numpy.stack(outputs), states


def rnn(call: Call, x: Array, parameters: Array, *others: Array) -> Tuple[Array, ...]:
    is_deep = attribute(call, "num_layers") > 1
    require(not (call.train and is_deep and attribute(call, "p", 0)), "the dropout between layers is random")
    first_states = others[: 2 if attribute(call, "mode") == "lstm" else 1]
    lengths = (
        integers(others[-1])
        if attribute(call, "use_sequence_length", False)
        else numpy.full(x.shape[1], len(x))
    )
    is_live = (numpy.arange(len(x))[:, None] < lengths)[..., None]
    orders = (1, -1) if attribute(call, "bidirectional", False) else (1,)
    cells = zip(_unpacked(call, parameters, x.shape[2], len(orders)), zip(*first_states))
    last_states = []
    for _ in range(attribute(call, "num_layers")):
        outputs = []
        for order, (cell, states) in zip(orders, cells):
            y, last = _run(call, x[::order], cell, states, is_live[::order])
            outputs.append(y[::order])
            last_states.append(last)
        x = numpy.concatenate(outputs, 2)
    return (x, *map(numpy.stack, zip(*last_states))) if attribute(call, "state_outputs", False) else (x,)


def ctc_loss(call: Call, x: Array, labels: Array, *lengths: Array) -> Array:
    """Return minus the log of the chance of all paths that spell each sample's labels."""
    blank, padding = {"first": (0, 0), "last": (x.shape[2] - 1, -1)}[attribute(call, "blank_label", "first")]
    samples = numpy.arange(len(labels))
    steps = (
        integers(lengths[0])
        if attribute(call, "use_data_lengths", False)
        else numpy.full(len(labels), len(x))
    )
    unpadded = (labels != padding).cumprod(1).sum(1)
    counts = integers(lengths[-1]) if attribute(call, "use_label_lengths", False) else unpadded
    is_label = numpy.arange(labels.shape[1]) < counts[:, None]
    require(((labels >= 0) & (labels != blank))[is_label].all(), "a label is the blank, or negative")
    # A path goes through the labels with a blank around each. It may skip a blank between two that differ.
    states = numpy.full((len(labels), 2 * labels.shape[1] + 1), blank)
    states[:, 1::2] = numpy.where(is_label, labels, blank)
    skips = numpy.where(states[:, 2:] != states[:, :-2], 0, -numpy.inf)
    paths = numpy.full(states.shape, -numpy.inf)
    paths[:, 0] = 0
    for step, logs in enumerate(log_softmax(x, 2)):
        moved = paths.copy()
        moved[:, 1:] = numpy.logaddexp(moved[:, 1:], paths[:, :-1])
        moved[:, 2:] = numpy.logaddexp(moved[:, 2:], paths[:, :-2] + skips)
        paths = numpy.where(step < steps[:, None], moved + logs[samples[:, None], states], paths)
    on_last_label = numpy.where(counts > 0, paths[samples, 2 * counts - 1], -numpy.inf)
    loss = -numpy.logaddexp(paths[samples, 2 * counts], on_last_label)
    require(numpy.isfinite(loss).all(), "a sample has too few steps for its labels")
    return loss
