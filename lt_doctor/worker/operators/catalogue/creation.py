"""Making arrays: fills, ranges, copies, casts, and files."""

from math import ceil, cos, pi, sqrt
from typing import Callable, List

from ...spec.probe import Probe
from .entry import MATRIX, VECTOR, Keywords, in_np, nd, operator, rehearsed, script, square, whole
from .kinds import moving

# The values are the last bytes of the file, but for the empty list of names.
_SAVE = """\
file, path = scratch_file(r * c)
nd.save(path, x)
y = numpy.memmap(path, "uint8", "r")[-8 - r * c : -8].reshape(r, c)"""

_LOAD = """\
file, path = scratch_file(r * c)
nd.save(path, x)
y = nd.load(path)[0]"""

_EXACT: Keywords = {"dtype": "int64", "tolerance": 0}
_DIAGONAL: Keywords = {"also_at": lambda r, c: [(min(r, c) - 1,) * 2]}
_RANGE: Keywords = {"start": 0, "stop": lambda r, c: c, "out": False}
_STEPS: Keywords = {"start": 1, "stop": 2, "num": lambda r, c: c, "out": False}


def _window(function: str, of_cosine: Callable[[float], float]) -> List[Probe]:
    expect = lambda c, i: of_cosine(cos(2 * pi * i / (c - 1)))
    arguments = {"M": lambda r, c: c, "out": False}
    return in_np(function, "", expect, "axis", arguments=arguments, out=VECTOR, tolerance=1e-3, seconds=(30,))


PROBES = [
    *operator(
        "zeros",
        nd("zeros", "", shape=MATRIX, op="_zeros"),
        lambda: 0,
        # np.zeros takes no `out=`, and without poison a zero proves nothing.
        np=nd("numpy._internal.zeros", "", shape=MATRIX, dtype="float32", op="_npi_zeros").spelled(
            numpy_mode=True
        ),
    ),
    *moving(*operator("ones", nd("ones", "", shape=MATRIX, op="_ones"), lambda: 1)),
    *in_np("ones", "", lambda: 1, arguments={"shape": MATRIX, "out": False}),
    *operator("full", nd("full", "", shape=MATRIX, val=2.5, op="_full"), lambda: 2.5),
    *in_np("full", "", lambda: 2.5, arguments={"shape": MATRIX, "fill_value": 2.5, "dtype": "float32"}),
    rehearsed("_npi_full_like", fill_value=2.5, seconds=2),
    *operator("zeros_like", nd("zeros_like"), lambda: 0),
    *operator("ones_like", nd("ones_like"), lambda: 1),
    *operator(
        "eye",
        nd("eye", "", N=lambda r, c: r, M=lambda r, c: c, op="_eye"),
        lambda i, j: int(i == j),
        **_DIAGONAL,
    ),
    *in_np(
        "eye",
        "",
        lambda i, j: int(i == j),
        arguments={"N": lambda r, c: r, "M": lambda r, c: c, "out": False},
        **_DIAGONAL,
    ),
    *in_np(
        "identity",
        "",
        lambda i, j: int(i == j),
        arguments={"n": lambda r, c: r, "out": False},
        layout=square,
        seconds=(10,),
    ),
    *in_np(
        "tri",
        "",
        lambda i, j: int(j <= i),
        arguments={"N": lambda r, c: r, "M": lambda r, c: c, "out": False},
        seconds=(20,),
    ),
    *in_np(
        "indices",
        "",
        lambda i, j, k: (j, k)[i],
        arguments={"dimensions": lambda r, c: (r, c // 2), "out": False},
        out=lambda r, c: (2, r, c // 2),
        multiple=2,
        seconds=(40,),
        **_EXACT,
    ),
    # The rows of a square's lower triangle, which has about `c` elements.
    *in_np(
        "tril_indices",
        "",
        lambda i: ceil((sqrt(8 * i + 9) - 3) / 2),
        arguments={"n": lambda r, c: r, "out": False, "part": "[0]"},
        layout=lambda n: (int((2 * n) ** 0.5) - 1, n),
        out=lambda r, c: (r * (r + 1) // 2,),
        workspace_bytes=32,
        seconds=(60,),
        **_EXACT,
    ),
    *operator(
        "arange",
        nd("arange", "", start=0, stop=lambda r, c: c, dtype="int64", op="_arange", out=False),
        lambda i: i,
        "axis",
        out=VECTOR,
        dtype="int64",
        tolerance=0,
        seconds=(20,),
    ),
    *operator(
        "linspace",
        nd("linspace", "", start=1, stop=2, num=lambda r, c: c, op="_linspace", out=False),
        lambda c, i: 1 + i / (c - 1),
        "axis",
        out=VECTOR,
    ),
    *in_np(
        "arange",
        "",
        lambda i: i,
        "axis",
        arguments={**_RANGE, "dtype": "int64"},
        out=VECTOR,
        seconds=(20,),
        **_EXACT,
    ),
    *in_np("linspace", "", lambda c, i: 1 + i / (c - 1), "axis", arguments=_STEPS, out=VECTOR, seconds=(4,)),
    *in_np(
        "logspace",
        "",
        lambda c, i: 10 ** (1 + i / (c - 1)),
        "axis",
        arguments=_STEPS,
        out=VECTOR,
        seconds=(60,),
    ),
    *operator(
        "arange_like",
        nd("contrib.arange_like", op="_contrib_arange_like"),
        lambda c, i, j: i * c + j,
        "elements",
        dtype="float64",
        tolerance=0,
        seconds=(20,),
    ),
    *_window("hanning", lambda v: 0.5 - 0.5 * v),
    *_window("hamming", lambda v: 0.54 - 0.46 * v),
    *_window("blackman", lambda v: 0.42 - 0.5 * v + 0.08 * (2 * v**2 - 1)),
    *moving(
        *operator(
            "copyto",
            script("_copyto", "y = x.copyto(out)", "x", takes_out=True),
            lambda x, i, j: x[i, j],
            other_operators=("_copy",),
        )
    ),
    *moving(
        *operator(
            "cast", nd("cast", dtype="float64", op="Cast"), lambda x, i, j: x[i, j], out_dtype="float64"
        )
    ),
    # In bytes, to keep the file to 2 GiB.
    *operator(
        "save",
        script("", _SAVE, "x", tools=("scratch_file",)),
        lambda x, i, j: x[i, j],
        "elements",
        x=whole(MATRIX),
        dtype="uint8",
        seconds=(4,),
    ),
    *operator(
        "load",
        script("", _LOAD, "x", tools=("scratch_file",)),
        lambda x, i, j: x[i, j],
        "elements",
        x=whole(MATRIX),
        dtype="uint8",
        workspace_bytes=1,
        seconds=(6,),
    ),
]
