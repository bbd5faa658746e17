"""Shape and layout operators."""

from .entry import MATRIX, ROW, SIGNALS, Keywords, each_of, fixed, in_np, nd, np, operator, rehearsed, script
from .kinds import moving

_HALF = lambda r, c: (r, c // 2)
_HALVES: Keywords = {"x": _HALF, "w": _HALF, "multiple": 2}
_MATRICES: Keywords = {"inputs": lambda r, c: [(r, 16, 64)], "width": 1024}

PROBES = moving(
    *operator(
        "reshape",
        nd("reshape", shape=(-1, 2), op="Reshape"),
        lambda x, c, i, j: x[divmod(2 * i + j, c)],
        out=lambda r, c: (r * c // 2, 2),
        multiple=2,
        gradients={"x": lambda dy, c, i, j: dy[divmod(i * c + j, 2)]},
        onednn=True,
    ),
    *operator(
        "flatten",
        nd("flatten", op="Flatten"),
        lambda x, i, j: x[i, 0, j],
        x=SIGNALS,
        gradients={"x": lambda dy, i, k: dy[i, k]},
        onednn=True,
    ),
    *operator("expand_dims", nd("expand_dims", axis=1), lambda x, i, k: x[i, k], out=SIGNALS, onednn=True),
    *operator("squeeze", nd("squeeze", axis=1), lambda x, i, j: x[i, 0, j], x=SIGNALS),
    *operator(
        "shape_array", nd("shape_array", out=False), lambda r, c, i: (r, c)[i], out=fixed(2), tolerance=0
    ),
    *operator("size_array", nd("size_array", out=False), lambda r, c: r * c, out=fixed(1), tolerance=0),
    *operator(
        "transpose",
        nd("transpose", axes=(0, 2, 1)),
        lambda x, i, j, k: x[i, k, j],
        "elements",
        x=lambda r, c: (r, 2, c // 2),
        out=lambda r, c: (r, c // 2, 2),
        multiple=2,
        onednn=True,
    ),
    *operator(
        "transpose", nd("transpose"), lambda x, i, j: x[j, i], "axis", out=lambda r, c: (c, r), onednn=True
    ),
    *operator(
        "swapaxes",
        nd("swapaxes", dim1=0, dim2=1, op="SwapAxis"),
        lambda x, i, j, k: x[j, i, k],
        x=lambda r, c: (1, r, c),
        out=SIGNALS,
    ),
    *operator("flip", nd("flip", axis=1, op="reverse"), lambda x, c, i, j: x[i, c - 1 - j], seconds=(40,)),
    *operator(
        "tile",
        nd("tile", reps=(1, 2)),
        lambda x, c, i, j: x[i, j % (c // 2)],
        x=_HALF,
        multiple=2,
        seconds=(50, 16),
    ),
    # np.repeat has a kernel of its own, but its time grows with the square of the axis: it would never end.
    *operator(
        "repeat",
        nd("repeat", repeats=2, axis=1),
        lambda x, i, j: x[i, j // 2],
        x=_HALF,
        multiple=2,
        seconds=(20,),
    ),
    *operator(
        "concat",
        nd("concat", "x w", dim=1, op="Concat"),
        lambda x, w, c, i, j: x[i, j] if j < c // 2 else w[i, j - c // 2],
        np=script(
            "_npi_concatenate",
            "y = np.concatenate([x, w], axis=1, out=out)",
            "x w",
            function="np.concatenate",
            takes_out=True,
            numpy_mode=True,
        ),
        gradients={"x": lambda dy, i, j: dy[i, j], "w": lambda dy, c, i, j: dy[i, j + c // 2]},
        onednn=True,
        **_HALVES,
    ),
    *operator(
        "stack",
        nd("stack", "x w", axis=1),
        lambda x, w, i, j, k: (x, w)[j][i, k],
        "elements",
        out=lambda r, c: (r, 2, c // 2),
        **_HALVES,
    ),
    *operator(
        "split",
        script(
            "SliceChannel",
            "y = nd.split(x, num_outputs=2, axis=1, out=[w, out])[1]",
            "x",
            function="nd.split",
            takes_out=True,
        ),
        lambda x, c, i, j: x[i, j + c // 2],
        w=_HALF,
        np=np("split", indices_or_sections=2, axis=1, op="_split_v2", out=False, part="[1]"),
        twin={"workspace_bytes": 4},  # it makes its outputs itself, and several cannot be folded
        out=_HALF,
        multiple=2,
        seconds=(40,),
    ),
    rehearsed("BlockGrad", subject="block_grad", seconds=2),
    rehearsed("reshape_like", lambda r, c: [(r, c), (r, 2, c // 2)], width=1024, seconds=2),
    rehearsed("_npx_reshape", lambda r, c: [(r, 2, c // 2)], width=1024, newshape=(-2, -1), seconds=2),
    rehearsed("_npi_squeeze|_np_squeeze", lambda r, c: [(r, 1, c)], axis=1, seconds=2),
    rehearsed("_npi_copy|_np_copy", seconds=2),
    *(rehearsed(f"_npi_atleast_{n}d|_np_atleast_{n}d", seconds=2) for n in (1, 2, 3)),
    rehearsed("_npi_transpose|_np_transpose", axes=(0, 2, 1), seconds=8, **_MATRICES),
    rehearsed("_npi_moveaxis|_np_moveaxis", source=(1,), destination=(2,), seconds=8, **_MATRICES),
    rehearsed("_npi_rollaxis", axis=2, start=1, seconds=8, **_MATRICES),
    rehearsed("_npi_rot90", axes=(1, 2), seconds=60, **_MATRICES),
    rehearsed("_npi_flip", axis=1, seconds=20),
    rehearsed("_npi_roll|_np_roll", shift=(1,), axis=(1,), workspace_bytes=16, seconds=30),
    *each_of(
        "_npi_column_stack _npi_hstack",
        lambda r, c: [(r, c // 2), (r, c // 2)],
        width=1024,
        out=MATRIX,
        seconds=10,
    ),
    rehearsed(
        "_npi_dstack",
        lambda r, c: [(r, c // 2), (r, c // 2)],
        width=1024,
        out=lambda r, c: (r, c // 2, 2),
        seconds=20,
    ),
    *in_np(
        "vstack",
        "",
        lambda x, w, r, i, j: x[i, j] if i < r - 1 else w[0, j],
        call=script("_npi_vstack", "y = np.vstack([x, w])", "x w", function="np.vstack", numpy_mode=True),
        x=lambda r, c: (r - 1, c),
        w=ROW,
        seconds=(10,),
    ),
    rehearsed("_npi_hsplit", indices=(), sections=2, seconds=40, **_MATRICES),
    rehearsed("_npi_dsplit", indices=(), sections=2, axis=2, seconds=40, **_MATRICES),
)
