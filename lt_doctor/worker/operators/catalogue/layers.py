"""The layers of a network, forward and backward."""

from math import log

from ...spec.oracle import representable, softmax, softmax_dot, spot, standardised, standardised_gradient
from ...spec.probe import Pattern
from .entry import (
    COLUMN,
    PER_ROW,
    ROW,
    SIGNALS,
    VECTOR,
    Keywords,
    constant,
    fixed,
    indices,
    nd,
    operator,
    rehearsed,
)
from .kinds import moving

# Far above the fill, so that a sum of exponentials in float32 is still right: that is no overflow.
_LOGITS = Pattern(fill=-40)
_SOFTMAX = lambda x, i, j: softmax(x[i, :], x[i, j])
_CHANNEL_GRADIENT = lambda x, dy, i, k: standardised_gradient(
    x[i, 0, :], x[i, 0, k], dy[i, 0, :], dy[i, 0, k], 1e-3
)
_LAST = indices(PER_ROW, lambda c: representable(c), "float32")
# Time is axis 0: r steps of c values, or c steps of one.
_STEPS: Keywords = {"x": lambda r, c: (max(r, c), 1, min(r, c))}
_LENGTH = indices(fixed(1), lambda r, c: max(r, c) - 1)
_RNN: Keywords = {
    "state_size": 2,
    "num_layers": 1,
    "out": lambda r, c: (2, r, 2),
    "control_size": 2**14,
    "seconds": 15,
}

PROBES = [
    *operator(
        "fully_connected",
        nd("FullyConnected", "x w", num_hidden=1, no_bias=True),
        lambda x, w, i: x[i, :].dot(w[0, :]),
        w=ROW,
        out=COLUMN,
        gradients={"x": lambda dy, w, i, j: dy[i, 0] * w[0, j]},
        onednn=True,
    ),
    *moving(
        *operator(
            "embedding",
            nd("Embedding", "ids x", input_dim=lambda r, c: max(r, c), output_dim=lambda r, c: min(r, c)),
            lambda x, ids, i, j: x[ids[i], j],
            x=lambda r, c: (max(r, c), min(r, c)),
            ids=indices(fixed(4), lambda r, c, p: spot(p, max(r, c), min(r, c))),
            out=lambda r, c: (4, min(r, c)),
            gradients={"x": lambda dy, ids, i, j: sum(dy[n, j] for n in range(4) if ids[n] == i)},
        )
    ),
    # With its running statistics. `batch_norm.training` has the batch's own.
    *operator(
        "batch_norm",
        nd("BatchNorm", "x gamma beta mean var", eps=1, fix_gamma=False, use_global_stats=True),
        lambda x, i, k: 3 * (x[i, 0, k] - 0.25) / 2 + 0.5,
        x=SIGNALS,
        gamma=constant(fixed(1), 3),
        beta=constant(fixed(1), 0.5),
        mean=constant(fixed(1), 0.25),
        var=constant(fixed(1), 3),
        out=SIGNALS,
        gradients={"x": lambda dy, i, k: 1.5 * dy[i, 0, k]},
        onednn=True,
        seconds=(5,),
    ),
    *operator(
        "layer_norm",
        nd("LayerNorm", "x gamma beta", eps=0.001),
        gamma=constant(VECTOR, 1),
        beta=constant(VECTOR, 0),
        expect=lambda x, i, j: standardised(x[i, :], x[i, j], 1e-3),
        gradients={
            "x": lambda x, dy, i, j: standardised_gradient(x[i, :], x[i, j], dy[i, :], dy[i, j], 1e-3)
        },
        onednn=True,
        seconds=(4,),
    ),
    *operator(
        "instance_norm",
        nd("InstanceNorm", "x gamma beta", eps=0.001),
        x=SIGNALS,
        gamma=constant(fixed(1), 1),
        beta=constant(fixed(1), 0),
        out=SIGNALS,
        expect=lambda x, i, k: standardised(x[i, 0, :], x[i, 0, k], 1e-3),
        gradients={"x": _CHANNEL_GRADIENT},
        backward={"seconds": 600},
        same_in_training=True,
        seconds=(200,),
    ),
    *operator(
        "group_norm",
        nd("GroupNorm", "x gamma beta", num_groups=1, eps=0.001),
        x=SIGNALS,
        gamma=constant(fixed(1), 1),
        beta=constant(fixed(1), 0),
        out=SIGNALS,
        expect=lambda x, i, k: standardised(x[i, 0, :], x[i, 0, k], 1e-3),
        gradients={"x": _CHANNEL_GRADIENT},
        backward={"workspace_bytes": 8},
        same_in_training=True,
        seconds=(85,),
    ),
    *operator(
        "l2_normalization",
        nd("L2Normalization"),
        lambda x, i, j: x[i, j] / x[i, :].norm(),
        gradients={
            "x": lambda dy, x, i, j: (
                (dy[i, j] - x[i, j] * x[i, :].dot(dy[i, :]) / x[i, :].norm() ** 2) / x[i, :].norm()
            )
        },
        standard="axis",
    ),
    *operator(
        "activation",
        nd("Activation", act_type="relu"),
        lambda x, i, j: x[i, j],
        gradients={"x": lambda dy, x, i, j: dy[i, j] * (x[i, j] > 0)},
        onednn=True,
    ),
    *operator(
        "leaky_relu",
        nd("LeakyReLU", act_type="leaky", slope=0.25),
        lambda x, i, j: x[i, j] / 4,
        x=Pattern(mark=lambda k: -1 - k / 32),
        gradients={"x": lambda dy, x, i, j: dy[i, j] * (0.25 if x[i, j] < 0 else 1)},
        onednn=True,
    ),
    *operator(
        "softmax",
        nd("softmax", axis=1),
        _SOFTMAX,
        x=_LOGITS,
        gradients={
            "x": lambda x, dy, i, j: softmax(x[i, :], x[i, j]) * (dy[i, j] - softmax_dot(x[i, :], dy[i, :]))
        },
        onednn=True,
    ),
    *operator(
        "log_softmax",
        nd("log_softmax", axis=1),
        lambda x, i, j: log(softmax(x[i, :], x[i, j])),
        x=_LOGITS,
        gradients={"x": lambda dy, x, i, j: dy[i, j] - softmax(x[i, :], x[i, j]) * dy[i, :].sum()},
        onednn=True,
    ),
    *operator(
        "softmax_output",
        nd("SoftmaxOutput", "x label"),
        _SOFTMAX,
        x=_LOGITS,
        label=_LAST,
        gradients={
            "x": lambda x, label, i, j: softmax(x[i, :], x[i, j]) - (j == label[i])
        },  # it is a loss, and ignores the head gradient
        backward={"seconds": 25},
    ),
    *operator(
        "softmax_cross_entropy",
        nd("softmax_cross_entropy", "x label", out=False),
        lambda x, label: -log(softmax(x[0, :], x[0, label[0]])),
        "axis",
        x=_LOGITS,
        label=_LAST,
        out=fixed(1),
        gradients={"x": lambda dy, x, label, i, j: dy[0] * (softmax(x[i, :], x[i, j]) - (j == label[i]))},
        workspace_bytes=4,
        backward={"workspace_bytes": 8},
        seconds=(20,),
    ),
    *operator(
        "dropout",
        nd("Dropout", p=0.5, mode="always", axes=(1,)),
        lambda x, i, j: (0, 2 * x[i, j]),
        gradients={"x": lambda dy, i, j: (0, 2 * dy[i, j])},
        seconds=(6,),
    ),
    *moving(
        *operator(
            "sequence_mask",
            nd("SequenceMask", "x length", value=-1, use_sequence_length=True),
            lambda x, length, i, k: x[i, 0, k] if i < length[0] else -1,
            length=_LENGTH,
            out=_STEPS["x"],
            gradients={"x": lambda dy, length, i, k: dy[i, 0, k] if i < length[0] else 0},
            **_STEPS,
        )
    ),
    *moving(
        *operator(
            "sequence_last",
            nd("SequenceLast", "x length", use_sequence_length=True),
            lambda x, length, j: x[length[0] - 1, 0, j],
            length=_LENGTH,
            out=lambda r, c: (1, min(r, c)),
            gradients={"x": lambda dy, length, i, k: dy[0, k] if i == length[0] - 1 else 0},
            **_STEPS,
        )
    ),
    *moving(
        *operator(
            "sequence_reverse",
            nd("SequenceReverse"),
            lambda x, r, c, i, k: x[max(r, c) - 1 - i, 0, k],
            out=_STEPS["x"],
            gradients={"x": lambda dy, r, c, i, k: dy[max(r, c) - 1 - i, 0, k]},
            same_in_training=True,
            seconds=(50,),
            **_STEPS,
        )
    ),
    # With one step and one label, the loss is that label's cross entropy.
    *operator(
        "ctc_loss",
        nd("CTCLoss", "x label", out=False),
        lambda x, i: -log(softmax(x[0, i, :], x[0, i, 1])),
        "elements",
        x=_LOGITS._replace(shape=lambda r, c: (1, r, c)),
        label=constant(COLUMN, 1),
        out=PER_ROW,
        workspace_bytes=8,
        seconds=(40,),
    ),
    *operator("softmax_activation", nd("SoftmaxActivation"), _SOFTMAX, x=_LOGITS, seconds=(20,)),
    *(
        rehearsed("RNN", inputs, subject="rnn", name=name, width=4096, mode=mode, **_RNN)
        for name, mode, inputs in (
            ("", "lstm", lambda r, c: [(2, r, c // 2), (8 * (c // 2 + 4),), (1, r, 2), (1, r, 2)]),
            ("gru_elements", "gru", lambda r, c: [(2, r, c // 2), (6 * (c // 2 + 4),), (1, r, 2)]),
        )
    ),
]
