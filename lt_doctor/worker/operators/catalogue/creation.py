"""Making arrays: fills, ranges, copies, casts, and files."""

from typing import List

from ...spec.probe import Probe
from .entry import SQUARE, Keywords, Sized, in_np, nd, operator, rehearsed, script, whole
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

_SHAPE = Sized("(r, c)")
_EXACT: Keywords = {"dtype": "int64", "tolerance": 0}
_DIAGONAL: Keywords = {"also_at": "[(min(r, c) - 1,) * 2]"}
_RANGE: Keywords = {"start": 0, "stop": Sized("c"), "out": False}
_STEPS: Keywords = {"start": 1, "stop": 2, "num": Sized("c"), "out": False}


def _window(function: str, of_cosine: str) -> List[Probe]:
    expect, arguments = of_cosine.format("cos(2 * pi * i / (c - 1))"), {"M": Sized("c"), "out": False}
    return in_np(function, "", expect, "axis", arguments=arguments, out="c,", tolerance=1e-3, seconds=(30,))


PROBES = [
    *operator(
        "zeros",
        nd("zeros", "", shape=_SHAPE, op="_zeros"),
        "0",
        # np.zeros takes no `out=`, and without poison a zero proves nothing.
        np=nd("numpy._internal.zeros", "", shape=_SHAPE, dtype="float32", op="_npi_zeros").spelled(
            numpy_mode=True
        ),
    ),
    *moving(*operator("ones", nd("ones", "", shape=_SHAPE, op="_ones"), "1")),
    *in_np("ones", "", "1", arguments={"shape": _SHAPE, "out": False}),
    *operator("full", nd("full", "", shape=_SHAPE, val=2.5, op="_full"), "2.5"),
    *in_np("full", "", "2.5", arguments={"shape": _SHAPE, "fill_value": 2.5, "dtype": "float32"}),
    rehearsed("_npi_full_like", fill_value=2.5, seconds=2),
    *operator("zeros_like", nd("zeros_like"), "0"),
    *operator("ones_like", nd("ones_like"), "1"),
    *operator(
        "eye",
        nd("eye", "", N=Sized("r"), M=Sized("c"), op="_eye"),
        "int(i == j)",
        also_at="[(min(r, c) - 1,) * 2]",
    ),
    *in_np("eye", "", "int(i == j)", arguments={"N": Sized("r"), "M": Sized("c"), "out": False}, **_DIAGONAL),
    *in_np(
        "identity", "", "int(i == j)", arguments={"n": Sized("r"), "out": False}, layout=SQUARE, seconds=(10,)
    ),
    *in_np(
        "tri", "", "int(j <= i)", arguments={"N": Sized("r"), "M": Sized("c"), "out": False}, seconds=(20,)
    ),
    *in_np(
        "indices",
        "",
        "(j, k)[i]",
        arguments={"dimensions": Sized("(r, c // 2)"), "out": False},
        out="2, r, c // 2",
        multiple=2,
        seconds=(40,),
        **_EXACT,
    ),
    # The rows of a square's lower triangle, which has about `c` elements.
    *in_np(
        "tril_indices",
        "",
        "ceil((sqrt(8 * i + 9) - 3) / 2)",
        arguments={"n": Sized("r"), "out": False, "part": "[0]"},
        layout="int((2 * n) ** 0.5) - 1, n",
        out="r * (r + 1) // 2,",
        workspace_bytes=32,
        seconds=(60,),
        **_EXACT,
    ),
    *operator(
        "arange",
        nd("arange", "", start=0, stop=Sized("c"), dtype="int64", op="_arange", out=False),
        "i",
        "axis",
        out="c,",
        dtype="int64",
        tolerance=0,
        seconds=(20,),
    ),
    *operator(
        "linspace",
        nd("linspace", "", start=1, stop=2, num=Sized("c"), op="_linspace", out=False),
        "1 + i / (c - 1)",
        "axis",
        out="c,",
    ),
    *in_np(
        "arange", "", "i", "axis", arguments={**_RANGE, "dtype": "int64"}, out="c,", seconds=(20,), **_EXACT
    ),
    *in_np("linspace", "", "1 + i / (c - 1)", "axis", arguments=_STEPS, out="c,", seconds=(4,)),
    *in_np("logspace", "", "10 ** (1 + i / (c - 1))", "axis", arguments=_STEPS, out="c,", seconds=(60,)),
    *operator(
        "arange_like",
        nd("contrib.arange_like", op="_contrib_arange_like"),
        "i * c + j",
        "elements",
        dtype="float64",
        tolerance=0,
        seconds=(20,),
    ),
    *_window("hanning", "0.5 - 0.5 * {0}"),
    *_window("hamming", "0.54 - 0.46 * {0}"),
    *_window("blackman", "0.42 - 0.5 * {0} + 0.08 * (2 * {0} ** 2 - 1)"),
    *moving(
        *operator(
            "copyto",
            script("_copyto", "y = x.copyto(out)", "x", takes_out=True),
            "x[i, j]",
            other_operators=("_copy",),
        )
    ),
    *moving(*operator("cast", nd("cast", dtype="float64", op="Cast"), "x[i, j]", out_dtype="float64")),
    # In bytes, to keep the file to 2 GiB.
    *operator(
        "save",
        script("", _SAVE, "x", tools=("scratch_file",)),
        "x[i, j]",
        "elements",
        x=whole("r, c"),
        dtype="uint8",
        seconds=(4,),
    ),
    *operator(
        "load",
        script("", _LOAD, "x", tools=("scratch_file",)),
        "x[i, j]",
        "elements",
        x=whole("r, c"),
        dtype="uint8",
        workspace_bytes=1,
        seconds=(6,),
    ),
]
