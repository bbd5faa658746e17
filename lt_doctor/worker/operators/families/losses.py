"""Losses, and the output layers that stand for one."""

from functools import partial
from math import log
from typing import Any, List

from ...spec.call import Call
from ...spec.oracle import representable, softmax
from ...spec.tensor import element_count
from ..attributes import Attributes, is_on
from ..common import index_along, index_below, moves
from ..entry import BackwardFormula, Cures, Domain, Extent, Launch, Operator, Trait
from ..formula import Formula, attribute, identity, straight_through
from ..formulas import losses as formulas
from ..formulas import recurrent, special
from ..lazy import numpy
from ..probes import COLUMN, LOGITS, PER_ROW, SOFTMAX, closed_form, constant, fixed, indices, long_sum, nd


def _class_labels(call: Call) -> Domain:
    data, label = call.inputs[:2]
    if label.shape == data.shape:
        return Domain("probabilities")
    if is_on(call.attributes, "multi_output"):
        return index_below(data.shape[1])
    keeps_rows = is_on(call.attributes, "preserve_shape")
    return index_below(data.shape[-1] if keeps_rows else data.elements // data.shape[0])


def _sums_everything(call: Call) -> Extent:
    return Extent(terms=call.inputs[0].elements)


def _rows(call: Call) -> int:
    shape = call.inputs[0].shape
    keeps_rows = is_on(call.attributes, "preserve_shape") and not is_on(call.attributes, "multi_output")
    return element_count(shape[:-1]) if keeps_rows else shape[0]


def _ctc_labels(call: Call) -> Domain:
    """Return every class but the blank, which is the first or the last."""
    _, _, classes = call.inputs[0].shape
    is_last = call.attributes.get("blank_label") == "last"
    return Domain("index", (classes - is_last,), least=int(not is_last))


def _ctc_lengths(call: Call, slot: int) -> Domain:
    steps, _, _ = call.inputs[0].shape
    longest = steps if slot == 2 and is_on(call.attributes, "use_data_lengths") else call.inputs[1].shape[1]
    return Domain("length", (longest,), least=longest)


def _ctc_states(attributes: Attributes, x: Any, labels: Any) -> Any:
    """Return the labels with a blank around each, and the log of each one's chance at each step."""
    blank = x.shape[2] - 1 if attributes.get("blank_label") == "last" else 0
    states = numpy.full((len(labels), 2 * labels.shape[1] + 1), blank)
    states[:, 1::2] = labels
    return states, numpy.log(special.softmax(x, 2)[:, numpy.arange(len(labels))[:, None], states])


def _ctc_paths(states: Any, logs: Any) -> Any:
    """Return, for each step and state, the log of the chance of all paths that lead there."""
    skips = numpy.where(states[:, 2:] != states[:, :-2], 0, -numpy.inf)
    paths = numpy.full(logs.shape, -numpy.inf)
    paths[0, :, :2] = logs[0, :, :2]
    for step in range(1, len(logs)):
        before, now = paths[step - 1], paths[step - 1].copy()
        now[:, 1:] = numpy.logaddexp(now[:, 1:], before[:, :-1])
        now[:, 2:] = numpy.logaddexp(now[:, 2:], before[:, :-2] + skips)
        paths[step] = now + logs[step]
    return paths


def _ctc_gradients(attributes: Attributes, head: Any, x: Any, labels: Any, *_: Any) -> List[Any]:
    states, logs = _ctc_states(attributes, x, labels)
    forward = _ctc_paths(states, logs)
    backward = _ctc_paths(states[:, ::-1], logs[::-1, :, ::-1])[::-1, :, ::-1]
    total = numpy.logaddexp(forward[-1, :, -1], forward[-1, :, -2])
    visits = numpy.exp(forward + backward - logs - total[:, None])
    to_x = special.softmax(x, 2)
    numpy.subtract.at(to_x, (slice(None), numpy.arange(len(labels))[:, None], states), visits)
    return [to_x * head[:, None]]


# These make their own gradient, whatever comes from above.
_output = partial(Operator, traits=Trait.NO_SLOPE)

# For the probes.
_LAST_CLASS = indices(PER_ROW, lambda c: representable(c), "float32")

OPERATORS = (
    _output(
        "SoftmaxOutput",
        Formula(formulas.class_chances, formulas.cross_entropy),
        traits=Trait.NO_SLOPE | Trait.SOFTMAX,
        domains={1: _class_labels},
        extent=_sums_everything,
        launch=Launch(_rows),
        probes=lambda: closed_form(
            "softmax_output",
            nd("SoftmaxOutput", "x label"),
            SOFTMAX,
            x=LOGITS,
            label=_LAST_CLASS,
            gradients={
                "x": lambda x, label, i, j: softmax(x[i, :], x[i, j]) - (j == label[i])
            },  # it is a loss, and ignores the head gradient
            backward={"seconds": 25},
        ),
    ),
    _output("SVMOutput", Formula(identity, formulas.hinge), domains={1: _class_labels}),
    _output("LinearRegressionOutput", Formula(identity, formulas.regression(lambda x, y: (x - y) ** 2 / 2))),
    _output("MAERegressionOutput", Formula(identity, formulas.regression(lambda x, y: abs(x - y)))),
    _output(
        "LogisticRegressionOutput",
        Formula(
            lambda _, x, __: special.sigmoid(x), formulas.regression(lambda x, y: special.softplus(x) - x * y)
        ),
    ),
    _output("MakeLoss", Formula(identity, formulas.own_loss), extent=_sums_everything),
    _output("make_loss", Formula(identity, lambda _, heads, x: x.sum()), extent=moves),
    _output("IdentityAttachKLSparseReg"),
    _output(
        "_contrib_gradientmultiplier",
        Formula(
            identity, lambda call, heads, x: attribute(call, "scalar") * straight_through(call, heads, x)
        ),
    ),
    Operator(
        "softmax_cross_entropy",
        Formula(formulas.total_cross_entropy),
        traits=Trait.SOFTMAX,
        # Its labels must have the dtype of its data.
        cures=Cures(lambda _, cast: cast._replace(slots=(0, 1))),
        domains={1: index_along(1)},
        extent=_sums_everything,
        launch=Launch(_rows),
        probes=lambda: closed_form(
            "softmax_cross_entropy",
            nd("softmax_cross_entropy", "x label", out=False),
            lambda x, label: -log(softmax(x[0, :], x[0, label[0]])),
            "axis",
            x=LOGITS,
            label=_LAST_CLASS,
            out=fixed(1),
            gradients={"x": lambda dy, x, label, i, j: dy[0] * (softmax(x[i, :], x[i, j]) - (j == label[i]))},
            workspace_bytes=4,
            backward={"workspace_bytes": 8},
            seconds=(20,),
        ),
    ),
    Operator(
        "CTCLoss",
        Formula(recurrent.ctc_loss),
        domains={1: _ctc_labels, 2: partial(_ctc_lengths, slot=2), 3: partial(_ctc_lengths, slot=3)},
        gradients=BackwardFormula(_ctc_gradients),
        probes=lambda: [
            # With one step and one label, the loss is that label's cross entropy.
            *closed_form(
                "ctc_loss",
                nd("CTCLoss", "x label", out=False),
                lambda x, i: -log(softmax(x[0, i, :], x[0, i, 1])),
                "elements",
                x=LOGITS._replace(shape=lambda r, c: (1, r, c)),
                label=constant(COLUMN, 1),
                out=PER_ROW,
                workspace_bytes=8,
                seconds=(40,),
            ),
            *long_sum(
                "ctc_loss",
                "CTCLoss",
                lambda r, c: [(c // 32, r, 32), (r, 8)],
                32 * 8000,
                train=True,
                about="the gradient over 8,000 steps",
                terms="{n:,} elements, in steps of 32",
                control_size=32 * 128,
            ),
        ],
    ),
)
