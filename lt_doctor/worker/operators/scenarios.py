"""The probes that are of no operator: copies from NumPy, files, splitting for devices, and the allocator."""

from ..spec.call import Call
from ..spec.cure import OtherCall, Setting
from ..spec.probe import Pattern, rows
from .probes import GAUGES, MATRIX, closed_form, scenario, script, whole

# What nd.array does, with the result's memory in our hands.
_COPY = """\
nd.NDArray(nd.ndarray._new_alloc_handle(host.shape, mx.cpu(), True))  # the size guard
out[:] = host
y = out"""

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


def _copy_allocation(dtype: str) -> Call:
    return script("", f'source = numpy.full((r, c), 0.5, "{dtype}")\n{_COPY_ALLOCATION}', tools=GAUGES)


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


_SPLIT_BY_HAND = _split("[x[: r // 2].as_in_context(device), x[r // 2 :].as_in_context(device)]")
# The values are the last bytes of the file, but for the empty list of names.
_SAVE = """\
file, path = scratch_file(r * c)
nd.save(path, x)
y = numpy.memmap(path, "uint8", "r")[-8 - r * c : -8].reshape(r, c)"""

_LOAD = """\
file, path = scratch_file(r * c)
nd.save(path, x)
y = nd.load(path)[0]"""


PROBES = [
    # In bytes, to keep the file to 2 GiB.
    *closed_form(
        "save",
        script("", _SAVE, "x", tools=("scratch_file",)),
        lambda x, i, j: x[i, j],
        "elements",
        x=whole(MATRIX),
        dtype="uint8",
        seconds=(4,),
    ),
    *closed_form(
        "load",
        script("", _LOAD, "x", tools=("scratch_file",)),
        lambda x, i, j: x[i, j],
        "elements",
        x=whole(MATRIX),
        dtype="uint8",
        workspace_bytes=1,
        seconds=(6,),
    ),
    *closed_form(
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
    *scenario(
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
    *scenario(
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
    *scenario(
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
]
