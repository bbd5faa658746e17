"""Pre-flights of real models, called as a training script would."""

import json

import pytest

from ..marks import slow
from .conftest import causes


def test_the_largest_batch_of_a_32_bit_build(run):
    resnet, embedding, over, classifier = run(
        "1.9.1",
        """
        resnet = gluon.model_zoo.vision.resnet50_v1()
        text = nn.HybridSequential()
        text.add(nn.Embedding(1000, 64), nn.Dense(256, flatten=False))
        result = [
            preflight(model=resnet, inputs={"data": (2, 3, 224, 224)}, train=True),
            sized(text, {"data": (32, 200)}),
            preflight(model=resnet, inputs={"data": (2675, 3, 224, 224)}, train=True, assume_memory="2G"),
            preflight(model=nn.Dense(5_000_000, prefix="classes_"), inputs={"data": (8, 512)}),
        ]
        """,
    )
    assert (resnet["workload"]["max_batch_by_index"], resnet["verdict"]) == (2674, "clear")
    assert 2 < resnet["workload"]["max_batch_by_memory"] < resnet["workload"]["max_batch_by_memory_at_best"]
    assert embedding["batches"][3] == 41_943
    assert "build.int32-sizes" in causes(over) and "conv0" in over["workload"]["over_limit"][0]["layer"]
    assert 0 < over["workload"]["safe_batch"] <= over["workload"]["max_batch_by_memory"]
    assert classifier["workload"]["max_batch_by_index"] == 0
    assert "4,194,303 rows, or split it into 2 shards" in json.dumps(classifier["findings"])


def test_sizes_that_mxnets_own_inference_gets_wrong(run):
    flattened, square, sliced, baked = run(
        "1.9.1",
        """
        x = sym.var("data")
        result = [
            sized(sym.FullyConnected(x.flatten(), num_hidden=1), [(1, 70_000, 70_000)]),
            sized(sym.dot(x, x, transpose_b=True), [(100, 8)]),
            sized(x.slice_axis(0, 128, 256), [(512, 1000)]),
            sized(sym.FullyConnected(x.reshape((512, -1)), num_hidden=4), [(512, 4, 4)]),
        ]
        """,
    )
    assert [1, 4_900_000_000] in flattened["shapes"]
    assert (square["batches"][3], sliced["batches"][3]) == (46_340, 2_147_483)
    assert baked["batches"][3] is None and "fixed" in baked["no_max_batch"]


@pytest.mark.parametrize("version", ["1.9.1", slow("2.0.0b1")])
def test_the_callers_model_random_state_and_mode_are_left_as_they_were(run, version):
    untouched, examined = run(
        version,
        """
        def job(examine):
            mx.random.seed(1), numpy.random.seed(1)
            net = nn.HybridSequential()
            net.add(nn.Dense(8), nn.BatchNorm(), nn.Dropout(0.5), nn.Dense(2))
            net.initialize()
            report = examine and lt_doctor.preflight(model=net, inputs=[(4, 16)], train=True)
            verdict = report.verdict if report else "clear"
            state = [verdict, mx.util.is_np_array(), mx.util.is_np_shape(), net[0].weight.shape]
            net.cast("float64"), net.hybridize()
            ones = (mx.np if mx.__version__ > "2" else nd).ones((4, 16), dtype="float64")
            return [*state, net(ones).asnumpy().tolist(), numpy.random.rand()]
        result = [job(False), job(True)]
        """,
    )
    assert examined == untouched


def test_a_module_supplies_its_inputs_and_a_symbol_takes_data_descs(run):
    bound, described = run(
        "1.9.1",
        """
        net = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=1000), name="softmax")
        module = mx.mod.Module(net)
        module.bind([("data", (8, 10))], [("softmax_label", (8,))])
        inputs = [mx.io.DataDesc("data", (8, 10)), mx.io.DataDesc("softmax_label", (8,))]
        result = [preflight(model=module), sized(net, inputs)]
        """,
    )
    assert (bound["verdict"], bound["workload"]["max_batch_by_index"]) == ("clear", 2_147_483)
    assert described["batches"][3] == 2_147_483


@pytest.mark.slow
def test_faults_below_2_to_the_31_are_errors_where_the_workload_meets_them(run):
    reports = run(
        "1.9.1",
        """
        x, table = sym.var("data"), nn.Embedding(20_000_000, 1)
        short = nn.BatchNorm(in_channels=2)
        result = {
            "long sums": preflight(model=nn.BatchNorm(), inputs=[(64, 1, 512, 512)], train=True),
            "long sums, inference": preflight(model=nn.BatchNorm(), inputs=[(64, 1, 512, 512)]),
            "float ids": preflight(model=table, inputs=[(8,)]),
            "integer ids": preflight(model=table, inputs=[((8,), "int32")]),
            "argmax": preflight(model=sym.argmax(x, axis=1), inputs=[(1, 20_000_000)]),
            "short gamma": preflight(model=short, inputs=[(2, 1000)]),
            "memory": preflight(model=nn.Dense(10_000), inputs=[(100_000, 10)], max_memory="1G"),
        }
        """,
    )
    assert {name: causes(report) for name, report in reports.items()} == {
        "long sums": ["precision.accumulation"],
        "long sums, inference": [],
        "float ids": ["precision.index"],
        "integer ids": [],
        "argmax": ["precision.index"],
        "short gamma": ["shape.mismatch"],
        "memory": ["memory.host"],
    }
    (probe,), safe = reports["long sums"]["probes"], reports["long sums"]["workload"]["safe_batch"]
    assert (probe["call"]["operator"], probe["elements"], probe["call"]["train"]) == (
        "BatchNorm",
        2**24,
        True,
    )
    advice = reports["long sums"]["findings"][0]["remedies"][0]
    assert 8 <= safe <= 16 and (advice["text"], advice["verified"]) == (f"Use a batch of {safe}.", True)


@pytest.mark.slow
def test_int64_does_not_clear_a_workload(run):
    long_axis, csr, resnet, huge_table = run(
        "2.0.0b1",
        """
        result = [
            preflight(model=sym.dot(sym.var("a"), sym.var("b")), inputs=[(2**31 + 8,)] * 2),
            preflight(data=scipy.sparse.eye(100_000, format="csr", dtype="float32")),
            preflight(model=gluon.model_zoo.vision.resnet50_v1(), inputs=[(2, 3, 224, 224)], train=True),
            preflight(model=nn.Embedding(50_000_000, 128), inputs=[((8,), "int64")]),
        ]
        """,
    )
    assert [(p["call"]["operator"], p["outcome"]) for p in long_axis["probes"]] == [("dot", "wrong_result")]
    assert causes(csr) == ["sparse.densified"] and "40,000,000,000 bytes" in json.dumps(csr["findings"])
    assert (resnet["verdict"], resnet["workload"]["calls"]["rehearsed"]) == ("clear", 0)
    assert causes(huge_table) == ["memory.host"]


def test_a_model_that_cannot_be_traced_is_inconclusive_and_its_parameters_are_checked(run):
    small, large = run(
        "1.9.1",
        """
        class Imperative(gluon.Block):
            def __init__(self, rows):
                super().__init__()
                self.dense = nn.Dense(rows, in_units=512)
            def forward(self, x):
                return self.dense(x.reshape(x.shape[0], -1))
        result = [preflight(model=Imperative(rows), inputs=[(8, 512)]) for rows in (10, 5_000_000)]
        """,
    )
    assert small["verdict"] == "inconclusive" and ".shape" in small["notes"][0]
    assert "build.int32-sizes" in causes(large)


@pytest.mark.slow
def test_a_changed_model_pays_only_for_its_new_calls_and_an_unjudged_one_is_named(run):
    first, second, custom, rounded = run(
        "1.9.1",
        """
        @mx.operator.register("mine")
        class Mine(mx.operator.CustomOpProp):
            pass

        x = sym.cumsum(sym.var("data"), axis=1)
        models = [sym.sinh(x), sym.cosh(x), sym.Custom(x, op_type="mine")]
        result = [preflight(model=model, inputs=[(8, 77)]) for model in models]
        ids = sym.var("data").astype("int32")
        result.append(preflight(model=sym.Embedding(ids, input_dim=17_000_000, output_dim=1), inputs=[(8,)]))
        """,
    )
    assert (first["verdict"], first["workload"]["calls"]) == (
        "clear",
        {"rehearsed": 1, "small": 1, "unjudged": 0},
    )
    cached = {probe["call"]["operator"]: probe["cached"] for probe in second["probes"]}
    assert cached == {"_np_cumsum": True, "cosh": False, "graph": False}
    assert (custom["verdict"], custom["workload"]["calls"]["unjudged"]) == ("inconclusive", 1)
    assert "(Custom on (8, 77))" in custom["notes"][0]
    assert causes(rounded) == ["precision.index"]


def test_a_fault_between_operators_is_found_by_the_whole_graph(run):
    code = """
        x = sym.var("data")
        y = sym.Convolution(x.reshape((-3, -2)), kernel=(1, 1), num_filter=32, no_bias=True)
        y = sym.reshape_like(y, x, lhs_begin=0, lhs_end=1, rhs_begin=0, rhs_end=2).reshape((0, 3, 32)) + 1
        result = preflight(model=y, inputs=[(4, 3, 16, 1, 1)])
    """
    old, new = run("1.9.1", code), run("2.0.0b1", code)
    assert (old["verdict"], new["workload"]["calls"]["unjudged"]) == ("clear", 0)
    assert [(f["subject"], f["remedies"][0]["verified"]) for f in new["findings"]] == [("graph", True)]


@pytest.mark.slow
def test_a_csr_array_past_the_limit_is_no_fault_on_a_build_that_holds_it(script):
    report = script("1.5.1.post0", 'result = preflight(["1e5x1e5:csr=1e4"])')
    assert (report["verdict"], report["workload"]["over_limit"]) == ("clear", [])


@pytest.mark.slow
def test_a_model_with_a_custom_operator_is_run_around_it_and_gets_a_safe_batch(run):
    code = """
        @mx.operator.register("own")
        class Own(mx.operator.CustomOpProp):
            pass

        x = sym.Custom(sym.var("data") * 2, op_type="own")
        y = sym.Convolution(x.reshape((-3, -2)), kernel=(1, 1), num_filter=32, no_bias=True)
        y = sym.reshape_like(y, x, lhs_begin=0, lhs_end=1, rhs_begin=0, rhs_end=2).reshape((0, 3, 32)) + 1
        options = {"inputs": [(40_000, 3, 16, 1, 1)], "assume_memory": "200M"}
        result = preflight(model=sym.Custom(y, op_type="own"), train=not IS_2, **options)
    """
    old, new = run("1.9.1", code), run("2.0.0b1", code)
    assert [probe["outcome"] for probe in old["probes"] if probe["call"]["operator"] == "graph"] == ["passed"]
    assert 0 < old["workload"]["safe_batch"] < 40_000 and not old["complete"]
    assert "graph" in [finding["subject"] for finding in new["findings"]]


def test_a_tiny_models_fixed_workspace_does_not_bound_its_batch(run):
    code = """
        net = mx.sym.cumsum(mx.sym.var("data"), axis=1)  # it is rehearsed at its size, which starts a thread
        result = preflight(model=net, inputs={"data": (4, 4)})["workload"]
    """
    assert run("1.9.1", code)["max_batch_by_memory"] > 10**7
