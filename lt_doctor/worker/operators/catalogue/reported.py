"""The standard level: the faults that people report, each isolated so that it has one cause."""

from ...spec.call import Call
from ...spec.cure import Cast, OtherAttributes, OtherCall, Setting
from ...spec.oracle import last_odd, standardised, standardised_gradient
from ...spec.probe import ClosedForm, Pattern, Probe, rows
from .entry import (
    COLUMN,
    PER_ROW,
    ROW,
    Keywords,
    changed,
    constant,
    fixed,
    indices,
    nd,
    np,
    operator,
    scenario,
    script,
    whole,
)

_BATCH_NORM = nd("BatchNorm", "x gamma beta mean var", axis=0, eps=0.001, fix_gamma=False)

_SHORT_PARAMETERS = """\
x = nd.ones((r, c))
gamma, beta, mean, var = (nd.ones((r,)) for _ in range(4))  # axis 1 needs c values, not r
try:
    nd.BatchNorm(x, gamma, beta, mean, var, axis=1).wait_to_read()
except mx.base.MXNetError:
    detail = "the bad call was rejected"
else:
    raise AssertionError(f"{r} parameters were accepted for an axis of {c:,}")"""

_MATCHING_PARAMETERS = """\
x = nd.ones((r, c))
gamma, beta, mean, var = (nd.ones((r,)) for _ in range(4))
got = nd.BatchNorm(x, gamma, beta, mean, var, axis=0)[r - 1].asnumpy()[-1]
assert abs(got - 1) < 1e-3, f"expected 1, got {got:.4g}\""""

# What nd.array does, with the result's memory in our hands.
_COPY = """\
nd.NDArray(nd.ndarray._new_alloc_handle(host.shape, mx.cpu(), True))  # the size guard
out[:] = host
y = out"""

_GAUGES = ("memory_mib", "reset_peak")

# Each budget has room for what the first call of an operator sets up.
_COPY_ALLOCATION = """\
nd.array(source[:1]).wait_to_read()
before = reset_peak()
y = nd.array(source)
y.wait_to_read()
extra, result = memory_mib("VmHWM") - before, r * c * 4 / 2**20
got, budget = y[r - 1].asnumpy()[-1], 2.5 * result + 16
assert got == 0.5, f"expected 0.5, got {got:.4g}"
detail = f"{extra:.0f} MiB extra for a result of {result:.0f} MiB, against a budget of {budget:.0f} MiB"
assert extra <= budget, detail"""

_BATCH_NORM_ALLOCATION = """\
x = nd.ones((1, r, c, c))
gamma, beta, mean, var = (nd.ones((r,)) for _ in range(4))
nd.waitall()
before = reset_peak()
with autograd.train_mode():
    y = nd.BatchNorm(x, gamma, beta, mean, var)
y.wait_to_read()
extra, budget = memory_mib("VmHWM") - before, 1e8 / 2**20 * max(1, (c / 416) ** 2)
got = y[0][r - 1][c - 1].asnumpy()[-1]
assert abs(got - 1) < 1e-2, f"expected 1, got {got:.4g}"
detail = f"{extra:.0f} MiB extra, against a budget of {budget:.0f} MiB"
assert extra <= budget, detail"""


def _copy_allocation(dtype: str) -> Call:
    return script("", f'source = numpy.full((r, c), 0.5, "{dtype}")\n{_COPY_ALLOCATION}', tools=_GAUGES)


def _split(parts: str) -> Call:
    text = f"""\
dense = numpy.zeros((r, c), "float32")
dense[0, 0], dense[-1, -1] = 1, 2
x, device = nd.array(dense).tostype("csr"), mx.context.current_context()
parts = {parts}
assert all(part.stype == "csr" for part in parts), f"expected csr parts, got {{parts[0].stype}} (dense) ones"
joined = numpy.concatenate([part.asnumpy() for part in parts])
assert (joined == dense).all(), "the parts hold other values\""""
    return script("", text)


def _release(*after_each: str) -> Call:
    """Return a script that frees arrays whose sizes differ by more than 2.0's pool rounds to."""
    steps = "\n    ".join(after_each)
    text = f"""\
nd.ones((1,)).wait_to_read()
before = memory_mib("VmRSS")
sizes = [c + c // 16 * step for step in range(r)]
for size in sizes:
    x = nd.ones((size,))
    x.wait_to_read()
    del x
    {steps}
kept, freed = max(0, memory_mib("VmRSS") - before), sum(sizes) * 4 / 2**20
detail = f"{{kept:.0f}} MiB still held after freeing {{freed:.0f}} MiB of arrays"
assert kept <= freed / 2 + 16, detail"""
    return script("", text, tools=("memory_mib",))


def _look_up(ids: str) -> Call:
    return script("Embedding", f"y = nd.Embedding(nd.array({ids}), table, input_dim=c, output_dim=1)")


_SPLIT_BY_HAND = _split("[x[: r // 2].as_in_context(device), x[r // 2 :].as_in_context(device)]")
_INTEGER_INDICES = OtherAttributes('Ask for integer indices: dtype="int32" or "int64".', {"dtype": "int32"})
_INTEGER_TOPK = nd("topk", axis=1, k=1, dtype="int32", out=False, part=".reshape((-1,))")
_LAST_ODD = lambda x, c, i: x[i, :].locate(9, last_odd(c))
_EXACT_INDEX: Keywords = {"tolerance": 0, "cause": "precision.index", "seconds": (0.3,)}

PROBES = [
    *operator(
        "numpy_copy",
        script("", _COPY, takes_out=True),
        lambda host, i, j: host[i, j],
        "elements",
        about="a numpy array of 5,000,000 x 800 copied into an NDArray",
        size=5_000_000 * 800,
        layout=lambda n: rows(n, 800),
        host=Pattern(on_host=True),
        tolerance=0,
        level="standard",
    ),
    scenario(
        "numpy_copy",
        "allocation",
        _copy_allocation("float64"),
        about="the memory that nd.array takes for a float64 array",
        size=20_000 * 800,
        layout=lambda n: rows(n, 800),
        dtype="float64",
        failure="over_allocated",
        workspace_bytes=16,
        cause="memory.allocation-churn",
        cures=(OtherCall("Make the numpy array float32 in the first place.", _copy_allocation("float32")),),
        level="standard",
        seconds=0.3,
    ),
    changed(
        Probe(
            "batch_norm",
            "training",
            _BATCH_NORM._replace(train=True),
            check=ClosedForm(lambda x, i, j: standardised(x[i, :], x[i, j], 1e-3) + 0.5),
        ),
        about="BatchNorm in training on 2 x 1,000,000,000, forward and backward",
        size=2 * 10**9,
        layout=lambda n: (2, n // 2),
        inputs={
            "x": Pattern(fill=1, mark=lambda k: 2 + k % 5, edges_only=True),
            "gamma": constant(PER_ROW, 1),
            "beta": constant(PER_ROW, 0.5),
            "mean": constant(PER_ROW, 0),
            "var": constant(PER_ROW, 1),
        },
        gradients={
            "x": lambda x, dy, i, j: standardised_gradient(x[i, :], x[i, j], dy[i, :], dy[i, j], 1e-3)
        },
        cause="precision.accumulation",
        terms="{c:,} values a channel",
        cures=(Cast("Cast this layer and its input to float64.", "float64", (0, 1, 2, 3, 4), "float32"),),
        level="standard",
        seconds=10,
    ),
    scenario(
        "batch_norm",
        "params",
        script("BatchNorm", _SHORT_PARAMETERS),
        about="BatchNorm with parameters shorter than its axis, which must be rejected",
        size=2 * 4_000_000,
        layout=lambda n: (2, n // 2),
        control=script("BatchNorm", _MATCHING_PARAMETERS),
        workspace_bytes=24,
        cause="shape.mismatch",
        terms="an axis of {c:,}",
        cures=(
            OtherCall(
                "Pass the axis that the parameters belong to (here axis=0; the default is 1), "
                "or make gamma, beta, mean and var as long as that axis.",
                script("BatchNorm", _MATCHING_PARAMETERS),
            ),
        ),
        level="standard",
        seconds=0.3,
    ),
    scenario(
        "batch_norm",
        "allocation",
        script("BatchNorm", _BATCH_NORM_ALLOCATION, tools=_GAUGES),
        about="the memory that BatchNorm takes on 1 x 32 x 416 x 416, against 100 MB",
        size=32 * 416 * 416,
        layout=lambda n: (32, int((n // 32) ** 0.5)),
        out=lambda r, c: (1, r, c, c),
        failure="over_allocated",
        workspace_bytes=24,
        cause="memory.allocation-churn",
        level="standard",
        seconds=0.3,
    ),
    scenario(
        "split_and_load",
        "sparse",
        _split("mx.gluon.utils.split_and_load(x, [device, device], even_split=False)"),
        about="a CSR array through split_and_load, which must keep it sparse",
        size=100 * 1000,
        layout=lambda n: rows(n, 1000)[::-1],
        control=_SPLIT_BY_HAND,
        workspace_bytes=20,
        cause="sparse.densified",
        cures=(
            OtherCall(
                "Slice by hand, which keeps CSR: x[start:stop].as_in_context(ctx) for each device.",
                _SPLIT_BY_HAND,
            ),
        ),
        level="standard",
        seconds=0.1,
    ),
    scenario(
        "allocator",
        "release",
        _release("nd.waitall()"),
        about="whether the memory of freed arrays goes back to the system",
        size=6 * 10 * 2**20,
        layout=lambda n: (6, n // 6),
        failure="over_allocated",
        workspace_bytes=4,
        cause="memory.retained",
        cures=(
            Setting("Run without the CPU memory pool.", {"MXNET_CPU_MEM_POOL_TYPE": "Unpooled"}),
            OtherCall(
                "Call mx.cpu().empty_cache() after freeing large arrays.",
                _release("nd.waitall()", "mx.cpu().empty_cache()"),
            ),
        ),
        level="standard",
        seconds=0.3,
    ),
    *operator(
        "broadcast_add",
        nd("broadcast_add", "a b"),
        lambda a, b, i, j: a[i, 0] + b[0, j],
        "output",
        a=whole(COLUMN),
        b=whole(ROW),
        # In float32, 2.0 hands this to oneDNN's reference kernel, and takes twenty times as long.
        dtype="int32",
        tolerance=0,
        size=70_000**2,
        layout=lambda n: rows(n, 70000),
        level="standard",
        seconds=(4,),
    ),
    *operator(
        "argmax",
        nd("argmax", axis=1, out=False),
        _LAST_ODD,
        "precision",
        out=PER_ROW,
        np=np("argmax", axis=1, out=False),
        cures=(OtherCall('Ask for integer indices: nd.topk(x, k=1, dtype="int32").', _INTEGER_TOPK),),
        level="standard",
        **_EXACT_INDEX,
    ),
    *operator(
        "topk",
        nd("topk", axis=1, k=1, out=False, part=".reshape((-1,))"),
        _LAST_ODD,
        "precision",
        out=PER_ROW,
        cures=(_INTEGER_INDICES,),
        **_EXACT_INDEX,
    ),
    *operator(
        "argsort",
        nd("argsort", axis=1, is_ascend=False, out=False, part="[:, 0]"),
        _LAST_ODD,
        "precision",
        out=PER_ROW,
        cures=(_INTEGER_INDICES,),
        **_EXACT_INDEX,
    ),
    *operator(
        "embedding",
        _look_up("ids.asnumpy()"),
        lambda table, ids, i: table[ids[i], 0],
        "precision",
        # Of two odd ids in a row one is rounded down, so clipping to the table cannot hide it.
        ids=indices(fixed(2), lambda c, p: last_odd(c) - 2 * p),
        table=lambda r, c: (c, 1),
        out=fixed(2, 1),
        about="an id past float32's 2^24, made an array by nd.array",
        cures=(
            OtherCall(
                'Keep ids in an integer dtype throughout: dtype="int32" in nd.array and in DataDesc.',
                _look_up('ids.asnumpy(), dtype="int32"'),
            ),
        ),
        **_EXACT_INDEX,
    ),
]
