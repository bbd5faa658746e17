"""`--on-error fix`: the job gets what a right MXNet would have given it."""

import pytest

from ..marks import slow

FIX = "--on-error", "fix"
EVERY_ROAD = """
    def close(got, right, tolerance=0.02):
        got, right = (numpy.asarray(x.asnumpy() if hasattr(x, "asnumpy") else x, "f8") for x in (got, right))
        assert got.shape == right.shape and abs(got - right).max() <= tolerance * abs(right).max(), got

    logits, out = nd.random.normal(shape=(2, 30000)).astype("float16"), nd.zeros((2, 30000), dtype="float16")
    for _ in range(3):
        nd.softmax(logits, out=out)
    close(out.asnumpy().sum(1, dtype="f8"), [1, 1])

    image, ones = nd.arange(8, dtype="float16").reshape((1, 2, 4)), nd.ones(2, dtype="float16")
    close(nd.InstanceNorm(image, ones, ones)[0, 1], 1 + (numpy.arange(4) - 1.5) / 1.25**0.5)

    class Net(gluon.HybridBlock):
        def hybrid_forward(self, F, x, w):
            return F.relu(F.FullyConnected(x, w, num_hidden=3, no_bias=True))

    found = []
    for dtype, is_hybrid in (("float32", False), ("float16", False), ("float16", True)):
        net, x, w = Net(), *(nd.sin(nd.arange(n * 5)).reshape((n, 5)).astype(dtype) for n in (4, 3))
        net.hybridize(is_hybrid, static_alloc=True)
        w.attach_grad()
        with autograd.record():
            y = net(x, w)
        y.backward()
        assert y.dtype == w.grad.dtype == numpy.dtype(dtype)
        found.append((y, w.grad))
    for y, gradient in found[1:]:
        close(y, found[0][0]), close(gradient, found[0][1])
    assert "Cast" not in net._cached_graph[1].tojson()

    wide, table = nd.ones((32, 256), dtype="float16"), nd.ones((10000, 256), dtype="float16")
    table.attach_grad()  # NumPy judges so large a layer on some of its samples
    with autograd.record():
        scores = nd.FullyConnected(wide, table, num_hidden=10000, no_bias=True)
    scores.backward()
    close(table.grad[0], [32] * 256)

    graph = mx.sym.relu(mx.sym.FullyConnected(mx.sym.var("x"), mx.sym.var("w"), num_hidden=3, no_bias=True))
    executor = graph.bind(mx.cpu(), {"x": x, "w": w}, {"w": nd.zeros_like(w)}, {"w": "add"})
    held = executor.outputs[0]
    for _ in range(2):
        executor.forward(is_train=True)
        executor.backward(nd.ones_like(held))
    close(held, found[0][0]), close(executor.grad_dict["w"], 2 * found[0][1])

    rows = nd.sparse.csr_matrix(([7.0], [3], [0, 0, 1, 1, 1]), shape=(4, 2**21))
    parts = [nd.slice_axis(rows, axis=0, begin=at, end=at + 1) for at in range(2)]
    assert [each.stype for each in parts] == ["csr"] * 2 and parts[1].data.asnumpy().tolist() == [7]
    print("right")
"""


def fixes(ran):
    return {(each["subject"], each["fixed"]["where"]): each["fixed"] for each in ran.report["findings"]}


@pytest.mark.parametrize("version", ["1.9.1", slow("1.5.1.post0")])
def test_calls_blocks_and_executors_are_fixed(job, version):
    ran = job(version, EVERY_ROAD, *FIX)
    assert (ran.status, ran.stdout, ran.report["verdict"]) == (0, "right\n", "clear"), ran.stderr
    softmax = fixes(ran)["softmax", ran.line("nd.softmax")]
    assert (softmax["calls"], softmax["cure"]) == (3, "Compute it in float32.")
    assert 'x.astype("float32")' in softmax["code"]
    assert ran.stderr.count("softmax at") == 1 and "Computing it in float32 from now on." in ran.stderr
    assert fixes(ran)["fully_connected", ran.line("executor.forward")]["calls"] == 2
    assert fixes(ran)["slice_axis", ran.line("nd.slice_axis")]["calls"] == 2


@pytest.mark.slow
def test_the_functions_and_blocks_of_mxnet_2_are_fixed(job):
    code = """
        net = gluon.nn.Dense(3, in_units=5)
        net.initialize()
        x = mx.np.ones((4, 5))
        right = net(x).asnumpy()
        net.cast("float16")
        for is_hybrid in (False, True):
            net.hybridize(is_hybrid)
            with autograd.record():
                y = net(x.astype("float16"))
            y.backward()
            assert type(y) is type(x) and y.dtype == "float16"
            assert numpy.allclose(y.asnumpy(), right, atol=0.01)
            assert (net.weight.grad().asnumpy() == 4).all()
        print("right")
    """
    ran = job("2.0.0b1", code, *FIX)
    assert (ran.status, ran.stdout, ran.report["verdict"]) == (0, "right\n", "clear"), ran.stderr
    assert fixes(ran)["fully_connected", ran.line("y = net")]["calls"] == 2


def test_a_fault_with_no_cure_that_keeps_its_dtype_stops_the_job(job):
    code = """
        image = nd.array(numpy.eye(1, 300, 299), dtype="uint8")
        print(nd.argmax(image, axis=1).asnumpy())
    """
    ran = job("1.9.1", code, *FIX)
    assert (ran.status, ran.stdout, ran.ids) == (1, "", ["precision.index"])
    assert "fixed" not in ran.finding("precision.index")


def test_a_cure_that_cannot_be_applied_is_not_called_fixed(job):
    code = """
        import sys
        (calls,) = [each for name, each in sys.modules.items() if name.endswith("watch.fixing.calls")]
        calls.FixedCall.make = None
        print(nd.softmax(nd.random.normal(shape=(2, 30000)).astype("float16")))
    """
    ran = job("1.9.1", code, *FIX)
    assert (ran.status, ran.stdout) == (1, "")
    assert "could not be applied" in ran.said("precision.accumulation")
    assert "fixed" not in ran.finding("precision.accumulation")


HINTED = {
    "softmax": 'nd.softmax(nd.random.normal(shape=(2, 30000)).astype("float16"))',
    "slice_axis": 'nd.slice_axis(nd.sparse.zeros("csr", (4, 2**21)), axis=0, begin=0, end=1)',
    "selu": """
x = nd.random.normal(shape=(4, 4))
x.attach_grad()
with autograd.record():
    y = nd.LeakyReLU(x, act_type="selu")
y.backward()""",
    "bytes": 'nd.sum(nd.array(numpy.full(300, 200), dtype="uint8")).asnumpy()',
    "positions": 'nd.argmax(nd.array(numpy.eye(1, 300, 299), dtype="uint8"), axis=1)',
}


@pytest.mark.parametrize(
    ("name", "is_fixable"),
    [
        ("softmax", True),
        ("slice_axis", True),
        ("bytes", False),
        pytest.param("selu", True, marks=pytest.mark.slow),
        pytest.param("positions", False, marks=pytest.mark.slow),
    ],
)
def test_a_finding_names_the_flag_only_if_the_flag_fixes_it(job, name, is_fixable):
    (stopped,) = job("1.9.1", HINTED[name]).report["findings"]
    (fixed,) = job("1.9.1", HINTED[name], *FIX).report["findings"]
    assert ("--on-error fix" in stopped["remedies"][-1]["text"], "fixed" in fixed) == (is_fixable, is_fixable)


def test_an_imported_symbol_is_fixed_and_exports_as_it_was(job):
    code = """
        data = mx.sym.var("data", dtype="float16")
        mx.sym.softmax(data, name="chances").save("model-symbol.json")
        net = gluon.SymbolBlock.imports("model-symbol.json", ["data"])
        net.hybridize()
        chances = net(nd.random.normal(shape=(2, 30000)).astype("float16")).asnumpy()
        net.export("again")
        print(chances.dtype, chances.sum(1, dtype="f8").round(2), "Cast" in open("again-symbol.json").read())
    """
    ran = job("1.9.1", code, *FIX)
    assert (ran.status, ran.stdout) == (0, "float16 [1. 1.] False\n"), ran.stderr


@pytest.mark.slow
def test_a_wide_batch_norm_keeps_its_running_statistics(job):
    code = """
        values = nd.random.normal(3, 1, shape=(63, 1, 512, 512))
        for is_hybrid in (False, True):
            layer = gluon.nn.BatchNorm(momentum=0.5)
            layer.initialize()
            layer.hybridize(is_hybrid)
            for _ in range(2):
                with autograd.record():
                    y = layer(values)
                y.backward()
            mean, spread = layer.running_mean.data(), y.asnumpy().std(dtype="f8")
            print(mean.dtype.__name__, round(float(mean.asscalar()), 2), round(spread, 2))
    """
    ran = job("1.9.1", code, *FIX)
    assert (ran.status, ran.stdout) == (0, "float32 2.25 1.0\n" * 2), ran.stderr


@pytest.mark.slow
def test_a_workspace_that_would_overflow_is_cut_into_slices(job):
    code = """
        scores = nd.arange(100_000).reshape((1, -1)).broadcast_to((1800, 100_000))
        best, where = nd.topk(scores, k=2, ret_typ="both")
        print(best.shape, numpy.unique(where.asnumpy()).tolist())
    """
    ran = job("1.9.1", code, *FIX)
    assert (ran.status, ran.stdout) == (0, "(1800, 2) [99998.0, 99999.0]\n"), ran.stderr


def test_the_report_says_when_an_error_was_left_unfixed(job):
    ran = job("1.9.1", "nd.take(nd.arange(3), nd.array([7])).asnumpy()", "--on-error", "fix")
    assert (ran.status, ran.ids) == (1, ["value.index"]) and "left to you" in ran.notes
