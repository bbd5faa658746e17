"""Attention. What is large is the matrix of scores, or else the batch."""

from .entry import Keywords, each_of, rehearsed

# Their inputs are (steps, batch, width), and the scores of 256 steps make a row.
_STEPS: Keywords = {"heads": 1, "width": 256 * 256, "control_size": 2**17, "seconds": 6}
_NAME = "_contrib_interleaved_matmul_"
# Theirs are (batch, steps, heads, width), and a window has three steps.
_WINDOW: Keywords = {"w": 1, "symmetric": True}

PROBES = [
    rehearsed(_NAME + "selfatt_qk", lambda r, c: [(256, r, 3)], out=lambda r, c: (r, 256, 256), **_STEPS),
    rehearsed(_NAME + "selfatt_valatt", lambda r, c: [(256, r, 12), (r, 256, 256)], **_STEPS),
    rehearsed(
        _NAME + "encdec_qk", lambda r, c: [(256, r, 4), (256, r, 8)], out=lambda r, c: (r, 256, 256), **_STEPS
    ),
    rehearsed(_NAME + "encdec_valatt", lambda r, c: [(256, r, 8), (r, 256, 256)], **_STEPS),
    rehearsed("_contrib_div_sqrt_dim"),
    *each_of(
        "masked_softmax masked_log_softmax", lambda r, c: [(r, c), (r, c)], dtypes={1: "bool"}, seconds=60
    ),
    rehearsed(
        "_contrib_sldwin_atten_score",
        lambda r, c: [(r, 16, 1, 64), (r, 16, 1, 64), (1,)],
        dtypes={2: "int32"},
        width=1024,
        seconds=20,
        **_WINDOW,
    ),
    rehearsed(
        "_contrib_sldwin_atten_context",
        lambda r, c: [(r, 16, 1, 3), (r, 16, 1, 64), (1,)],
        dtypes={2: "int32"},
        width=1024,
        seconds=90,
        **_WINDOW,
    ),
    rehearsed(
        "_contrib_sldwin_atten_mask_like",
        lambda r, c: [(r, 340, 1, 3), (1,), (r,)],
        dtypes={1: "int32", 2: "int32"},
        width=1020,
        seconds=60,
        **_WINDOW,
    ),
]
