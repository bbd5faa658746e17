"""The step that is checked is the one that a script runs, from the objects that the script has."""

import pytest

from ..marks import slow
from .conftest import causes

BOTH = pytest.mark.parametrize("version", ["1.9.1", "2.0.0b1"])


@BOTH
def test_training_takes_its_own_branch_and_the_loss_is_part_of_the_step(run, version):
    got = run(
        version,
        """
        behind = lambda asks: block(lambda net, x: net.head(x) if asks() else net.body(x))
        net, entropy = nn.Dense(5), gluon.loss.SoftmaxCrossEntropyLoss()

        class Reads(gluon.Block):
            def forward(self, out, label):
                return out * float(label.sum().asnumpy())

        class OfBoth(gluon.Block):
            def __init__(self):
                super().__init__()
                self.scale = nn.Dense(3)
            def forward(self, small, wide, label):
                return self.scale(wide) * label

        with autograd.record():
            inside_record = sized(behind(autograd.is_training), [(4, 8)])
            still_recording = autograd.is_recording() and autograd.is_training()
        result = {
            "inference": inside_record,
            "still recording": still_recording,
            "training": sized(behind(autograd.is_training), [(4, 8)], train=True),
            "recording": sized(behind(autograd.is_recording), [(4, 8)], train=True),
            "loss": sized(net, [(4, 8), ((4,), "int32")], loss=entropy, train=True),
            "by name": sized(net, {"label": (4,), "data": (4, 8)}, loss=entropy, train=True),
            "no label": sized(net, [(4, 8)], loss=entropy, train=True, batch=6),
            "no dense label": sized(net, [(4, 8)], loss=gluon.loss.L2Loss(), device=["cpu", "cpu"]),
            "wrong label": sized(net, [(4, 8), (4, 6)], loss=gluon.loss.L2Loss()),
            "missing": sized(net, [(4, 8)], loss=gluon.loss.TripletLoss()),
            "own": sized(block(lambda n, x: (n.body(x), n.head(x))), [(4, 8), (4, 3)], loss=OfBoth()),
            "symbol": sized(sym.FullyConnected(sym.var("data"), num_hidden=5), [(4, 8), (4,)], loss=entropy),
            "untraceable": sized(net, [(4, 8), (4,)], loss=Reads()),
            "no loss": sized(net, [(4, 8)], loss="l2"),
        }
        """,
    )
    assert got["inference"]["outputs"] == [[4, 10]] and got["still recording"]
    assert got["training"]["outputs"] == got["recording"]["outputs"] == [[4, 7000]]
    for name in ("loss", "by name", "symbol"):
        assert (got[name]["inputs"], got[name]["trouble"]) == ({"data": [4, 8], "label": [4]}, None)
        assert {"log_softmax", "pick"} <= set(got[name]["operators"]) and got[name]["outputs"] == [[4]]
    assert got["loss"]["dtypes"] == ["float32", "int32"] and got["loss"]["batches"][3] == (2**31 - 1) // 8
    assert (got["no label"]["inputs"]["label"], got["no label"]["outputs"]) == ([6], [[6]])
    assert got["no dense label"]["inputs"] == {"data": [2, 8], "label": [2, 5]}
    assert got["wrong label"]["trouble"] and "positive, negative" in got["missing"]
    assert (got["own"]["outputs"], got["own"]["trouble"]) == ([[4, 3]], None)
    assert got["untraceable"]["outputs"] == [[4, 5]] and "loss was left out" in got["untraceable"]["trouble"]
    assert "A loss is" in got["no loss"]


@BOTH
def test_loaders_iterators_and_batches_are_read_and_left_where_they_were(run, version):
    got = run(
        version,
        """
        x, y = numpy.arange(400, dtype="float32").reshape(50, 8), numpy.arange(50, dtype="int32") % 5
        net, entropy = nn.Dense(5), gluon.loss.SoftmaxCrossEntropyLoss()

        def epochs(examine):
            numpy.random.seed(1)
            data = gluon.data.ArrayDataset(x, y)
            loader = gluon.data.DataLoader(data, batch_size=16, shuffle=True, last_batch="rollover")
            seen = []
            for _ in range(2):
                examine(loader)
                for batch in loader:
                    examine(loader)
                    seen.append(batch[0].asnumpy()[:, 0].tolist())
            return seen

        class Pair(gluon.Block):
            def forward(self, a, b):
                return a * b

        loader = gluon.data.DataLoader(gluon.data.ArrayDataset(x, y), batch_size=16)
        iterator = mx.io.NDArrayIter(x, {"class": y}, batch_size=10)
        first = iterator.next()
        texts = gluon.data.SimpleDataset([numpy.ones(n, "float32") for n in (3, 90, *range(5, 40))])
        time_major = lambda rows: arrays.array(numpy.stack(rows, axis=1))
        lstm = gluon.rnn.LSTM(6, layout="NTC", input_size=8)
        result = {
            "unmoved": epochs(lambda loader: request.read_feed(loader, None)) == epochs(id),
            "loader": sized(net, loader, loss=entropy),
            "loader, no loss": sized(net, loader),
            "batch": sized(net, next(iter(loader))),
            "iterator": sized(net, iterator, loss=entropy),
            "next": iterator.next().data[0].asnumpy()[0, 0].item(),
            "DataBatch": sized(net, first, loss=entropy),
            "uneven": sized(nn.Embedding(9, 2), gluon.data.DataLoader(texts, 4, batchify_fn=time_major)),
            "uneven, reported": [
                preflight(**{key: gluon.data.DataLoader(texts, 4, batchify_fn=time_major)}, **more)["notes"]
                for key, more in (("data", {}), ("inputs", {"model": nn.Embedding(9, 2)}))
            ],
            "buckets": sized(net, gluon.data.DataLoader(x, batch_sampler=[[0], [1, 2, 3], [4, 5]])),
            "generator": sized(net, iter(loader)),
            "nested": sized(lstm, [(4, 20, 8), [(1, 4, 6), (1, 4, 6)]], batch=12),
            "nested arrays": sized(lstm, {"inputs": x[:4, None], "states": [numpy.ones((1, 4, 6))] * 2}),
            "unpacked": sized(Pair(), [[(4, 8), (4, 8)], (4,)], loss=entropy),
            "spare shape": sized(net, [(4, 8), (4,)]),
            "split": sized(net, gluon.utils.split_and_load(arrays.array(x), [mx.cpu(0), mx.cpu(1)])),
        }
        """,
    )
    assert got["unpacked"]["inputs"] == {"data0": [4, 8], "data1": [4, 8], "label": [4]}
    assert got["unmoved"] and got["next"] == 80 and "split already" in got["split"]
    for name in ("loader", "loader, no loss", "batch"):
        assert got[name]["inputs"] == {"data": [16, 8], "label": [16]} and not got[name]["trouble"]
    assert got["loader"]["dtypes"] == ["float32", "int32"] and got["loader"]["outputs"] == [[16]]
    assert got["iterator"]["inputs"] == {"data": [10, 8], "class": [10]}
    assert got["iterator"]["outputs"] == got["DataBatch"]["outputs"] == [[10]]
    assert got["uneven"]["inputs"] == {"data": [90, 4]} and got["uneven"]["batches"][0] == 4
    assert "differ in size" in got["uneven"]["notes"][0] and not got["loader"]["notes"]
    assert all(got["uneven"]["notes"][0] in notes for notes in got["uneven, reported"])
    assert got["buckets"]["inputs"] == {"data": [3, 8]} and "without moving it" in got["generator"]
    assert (got["nested"]["outputs"], got["nested"]["trouble"]) == (
        [[12, 20, 6], [1, 12, 6], [1, 12, 6]],
        None,
    )
    assert got["nested arrays"]["inputs"]["states_1"] == [1, 4, 6] and "too many" in got["spare shape"]


@pytest.mark.slow
@BOTH
def test_a_model_that_was_cast_is_fed_its_own_dtype_unless_the_data_says_otherwise(run, version):
    got = run(
        version,
        """
        class Net(gluon.Block):
            def __init__(self):
                super().__init__()
                self.table, self.convolution = nn.Embedding(5000, 3), nn.Conv1D(4, 1)
            def forward(self, ids, image):
                return self.table(ids) + self.convolution(image * 2)

        net, dense = Net(), nn.Dense(2, in_units=8)
        net.cast("float64")
        rows = gluon.data.ArrayDataset(numpy.ones((4, 8)), numpy.ones(4, "int32"))
        doubles = gluon.data.DataLoader(rows, 2)
        result = {
            "shapes": sized(net, [(2, 4), (2, 5, 3)]),
            "arrays": sized(net, [numpy.ones((2, 4)), numpy.ones((2, 5, 3), "float32")]),
            "doubles": preflight(model=dense, inputs=doubles),
            "converted": [tensor.dtype for tensor in request.read_feed(doubles, "float16").tensors],
        }
        """,
    )
    assert got["shapes"]["dtypes"] == got["arrays"]["dtypes"] == ["float32", "float64"]
    assert got["doubles"]["verdict"] == "errors" and "float64" in str(got["doubles"]["findings"])
    assert got["converted"] == ["float16", "int32"]


@BOTH
def test_any_optimizer_counts_the_state_that_it_keeps(run, version):
    got = run(
        version,
        """
        class Five(mx.optimizer.Optimizer):
            def create_state(self, index, weight):
                self.made = True
                return [weight * 0 for _ in range(5)]

        net = nn.HybridSequential()
        net.add(nn.Dense(100, in_units=100, use_bias=False), nn.Dense(300, in_units=100, use_bias=False))
        net.initialize()
        state = lambda optimizer: sized(net, [(4, 100)], optimizer=optimizer)["bytes"].get("optimizer state")
        own, known = Five(), mx.optimizer.Optimizer.opt_registry
        result = {
            "named": {name: [state(it) or [0, 0] for it in (name, kind())] for name, kind in known.items()},
            "own": [state(own), hasattr(own, "made")],
            "own by name": mx.optimizer.register(Five) and state("five"),
            "trainer": state(gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9})),
            "part": state(gluon.Trainer(net[0].collect_params(), "adam")),
            "refused": [sized(net, [(4, 100)], optimizer=wrong) for wrong in ("adan", 3)],
        }
        """,
    )
    weights = 4 * 40_000
    assert "groupadagrad" in got["named"]
    for name, (named, measured) in got["named"].items():
        assert named[0] <= measured[0] <= measured[1] <= named[1], name
    assert got["own"] == [[5 * weights] * 2, False] and got["own by name"] == [5 * weights] * 2
    assert got["trainer"] == [weights] * 2 and got["part"][0] == 2 * weights // 4
    assert "Did you mean" in got["refused"][0] and "not an int" in got["refused"][1]


def test_each_context_runs_its_share_and_those_on_one_device_add_up(run):
    got = run(
        "1.9.1",
        """
        net, four = sym.FullyConnected(sym.var("data"), num_hidden=100_000), [mx.cpu(n) for n in range(4)]
        module = lambda **options: mx.mod.Module(net, label_names=None, **options)
        gpus, rows = [mx.gpu(n) for n in range(4)], [(40_000, 8)]
        bound = module(context=four)
        bound.bind([("data", (8, 8))], for_training=False)
        result = {
            "one": sized(module(), rows, train=True),
            "module": sized(module(context=four), rows, train=True),
            "bound": sized(bound),
            "gpus": sized(module(context=gpus), rows, train=True),
            "block": sized(nn.Dense(100_000), rows, device=four),
            "uneven": sized(module(context=four[:2], work_load_list=[1, 3]), rows),
            "unsplit": sized(nn.Dense(1), [(40_000, 100_000)], device=four),
            "too few": sized(nn.Dense(1), [(3, 8)], device=four),
            "least": sized(sym.var("data").slice_axis(0, 128, 256), [(512, 10)]),
            "report": preflight(model=bound, assume_memory="1T", max_memory=None),
            "small box": preflight([(1000, 1000)], assume_memory="1M"),
        }
        """,
    )
    assert got["one"]["largest"] == 4 * 10**9 and got["uneven"]["largest"] == 3 * 10**9
    for name in ("module", "gpus", "block"):
        assert (got[name]["largest"], got[name]["batches"]) == (10**9, [40_000, 4, 4, 4 * 21_474])
    assert (got["unsplit"]["largest"], got["unsplit"]["batches"][3]) == (4 * 10**9, 21_472)
    assert got["unsplit"]["bytes"]["inputs"] == [16 * 10**9] * 2
    assert got["bound"]["inputs"] == {"data": [2, 8]} and "cannot be split over 4" in got["too few"]
    low = {
        name: {part: ends[0] for part, ends in got[name]["bytes"].items()}
        for name in ("one", "module", "gpus")
    }
    assert low["module"]["activations"] == low["one"]["activations"] == 4 * low["gpus"]["activations"]
    assert low["module"]["parameters"] == 4 * low["one"]["parameters"] == 4 * low["gpus"]["parameters"]
    assert got["least"]["batches"][1:3] == [1, 256]
    workload = got["report"]["workload"]
    assert (workload["batch"], workload["memory"]["usable_bytes"]) == (8, 2**40)
    assert workload["max_batch_by_memory"] % 4 == 0 and causes(got["small box"]) == ["memory.host"]


def test_a_tiny_call_shows_which_sparse_calls_turn_dense(run):
    got = run(
        "1.9.1",
        """
        import os
        os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
        a, b, rows = sym.var("a", stype="csr"), sym.var("b", stype="csr"), sym.var("a", stype="row_sparse")
        dense, weight = sym.var("b"), sym.var("weight", shape=(30_000, 20))

        def tried(call, **options):
            names = [name for name in call.list_arguments() if name in ("a", "b")]
            return sized(call, dict.fromkeys(names, (30_000, 30_000)), **options)

        turn_dense = [
            a.sum(), a.mean(), a.sum(axis=-1), a.mean(axis=1, keepdims=True), rows.sum(axis=1), a.norm(ord=1),
            a.shape_array(), sym.dot(a, dense, transpose_b=True), sym.dot(a, b), sym.add_n(a, b),
            sym.broadcast_mul(dense, a), a.slice((0, 0), (20_000, 500), (2, 1)), a.exp(),
            a.reshape((-1, 300)), sym.concat(a, b, dim=1), sym.FullyConnected(a, num_hidden=300), a.sum(),
        ]
        stay_sparse = [
            a.sum(axis=1), a.mean(axis=0), a.norm(), sym.dot(a, dense), a * 20, a + b, a.clip(-10, 20),
            a.slice((100, 0), (20_000, 500)), sym.concat(a, b, dim=0), sym.dot(a, dense, transpose_a=True),
        ]
        scaled = sym.broadcast_mul(a, sym.var("weight", shape=(1, 30_000)))
        product = sym.dot(a, weight)

        table = sym.var("weight", shape=(1_000_000, 2), stype="row_sparse")
        linear = sym.dot(sym.var("data", stype="csr"), table)
        module = mx.mod.Module(sym.SoftmaxOutput(linear, name="softmax"))
        features = nd.sparse.csr_matrix(scipy.sparse.eye(2048, 1_000_000, format="csr", dtype="float32"))
        iterator = mx.io.NDArrayIter(features, nd.zeros(2048), 1024, last_batch_handle="discard")
        module.bind(iterator.provide_data, iterator.provide_label)
        module.init_params()
        with open("rows.libsvm", "w") as file:
            file.write("1 7:1\\n" * 8)
        native = mx.io.LibSVMIter(data_libsvm="rows.libsvm", data_shape=(99,), batch_size=4)
        result = {
            "dense": [tried(call)["densified"] for call in turn_dense],
            "sparse": [tried(call) for call in stay_sparse],
            "backward": [tried(c, train=t)["densified"] for c in (scaled, product) for t in (False, True)],
            "modules": [sized(module, fed, train=True) for fed in (None, iterator, [(1024, 1_000_000)])],
            "no stype": sized(mx.mod.Module(sym.var("data") * 2, label_names=None), iterator),
            "libsvm": [sized(nn.Dense(2), fed) for fed in (native, native.first_batch)],
            "libsvm, reset": native.reset() or sized(nn.Dense(2), native),
        }
        del os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"]
        """,
    )
    assert got["dense"] == [True] * 17
    assert [call["densified"] for call in got["sparse"]] == [False] * 10
    kept = [call["output_storage"][0] for call in got["sparse"]]
    assert kept == [*["default"] * 4, *["csr"] * 5, "row_sparse"]
    assert got["backward"] == [False, True, False, False]
    for module in got["modules"]:
        assert module["storage"][0] == "csr" and not module["densified"]
        assert module["bytes"]["total"][1] < 400 * 2**20
    assert [each["storage"][0] for each in got["libsvm"]] == ["csr"] * 2
    assert "taken to be dense" in got["libsvm, reset"]["notes"][0]
    assert got["no stype"]["storage"][0] == "default" and "makes data dense" in got["no stype"]["notes"][0]


@pytest.mark.parametrize("version", [slow("1.5.1.post0"), "1.9.1"])
def test_a_size_in_an_attribute_does_not_wrap(run, version):
    got = run(
        version,
        """
        x, long = sym.var("data"), 5_000_000_000
        calls = [
            sym.broadcast_to(x, shape=(0, long)),
            sym.broadcast_axis(x, axis=1, size=long),
            sym.broadcast_add(x, sym.zeros((1, long))),
            sym.broadcast_add(x, sym.random.uniform(shape=(1, long))),
            sym.broadcast_add(x, sym.arange(long).reshape((1, -1))),
            sym.broadcast_to(sym.clip(x, -long, long) * long, shape=(0, long)),
        ]
        multiplied = [
            sym.Deconvolution(x, kernel=(1, 1), stride=(1, 1000), adj=(0, 999), num_filter=1),
            sym.UpSampling(x, scale=1000, sample_type="nearest"),
        ]
        result = [
            [sized(call, [(2, 1)])["outputs"] for call in calls],
            [sized(call, [(1, 1, 1, 4_900_000)])["outputs"][0] for call in multiplied],
        ]
        """,
    )
    assert got[0] == [[[2, 5_000_000_000]]] * 6
    assert got[1] == [[1, 1, 1, 4_900_000_000], [1, 1, 1000, 4_900_000_000]]


def test_the_memory_range_counts_workspaces(run):
    image, measured, sort = run(
        "1.9.1",
        """
        convolution, shapes = nn.Conv2D(1, 7, padding=3), [(2, 8, 400, 400)]
        result = [
            sized(convolution, shapes),
            sized(convolution, shapes, workspace_bytes=3 * 2**30),
            sized(sym.topk(sym.var("data")), [(1000, 100_000)]),
        ]
        """,
    )
    runtime = 192 * 2**20
    assert image["bytes"]["workspace"] == [0, runtime + 4 * 8 * 7 * 7 * 400 * 400]
    assert measured["bytes"]["workspace"] == [3 * 2**30, runtime + 3 * 2**30]
    assert sort["bytes"]["workspace"] == [0, runtime + 12 * 10**8]
