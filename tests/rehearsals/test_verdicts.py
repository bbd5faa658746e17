"""Calls of every kind of fault on real wheels, and healthy ones that look like them."""

import pytest

from lt_doctor.engine.calls import measure
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.session import Session
from lt_doctor.patient.locate import Patient
from lt_doctor.rules import calls
from lt_doctor.units import MIB
from lt_doctor.worker.spec.cure import OtherCall

from ..cli.running import with_startup_code
from ..marks import slow
from .conftest import completed

OLD, NEW = "1.9.1", "2.0.0b1"


@pytest.mark.parametrize(
    "text",
    [
        "BatchNorm(fix_gamma=False) 16x4x112x112 train",  # gamma's gradient is a sum that cancels
        "Activation(act_type='tanh') 300x300:float16 train",  # its gradient loses digits at any size
        "_greater_scalar(scalar=0.1) 600x600:float16",
        "exp 300x300:float16 train",
        "log 100x100 train",  # half of the centred data has no logarithm
        "sum 1000x1000:int32",
        "argmax(axis=1) 64x2000:float16",  # with ties
        "topk(k=5, ret_typ='both') 40x1000:float16",
        "Dropout(p=0.3) 300x300 train",
        "random.normal(shape=(300, 300))",
        "Convolution(kernel=(3, 3), num_filter=16, num_group=4) 4x16x30x30 train",
        "RNN(state_size=16, num_layers=2, mode='lstm') 20x4x8 train",
        "RNN(state_size=32, num_layers=3, mode='rnn_tanh') 35x8x16 train",  # only float64's gradient is wrong
        "CTCLoss 50x2x9 2x6 train",
        "InstanceNorm 2x3x40x40 train",
        "contrib.SyncBatchNorm(key='a', fix_gamma=False) 4x3x9x9 train",
        "SoftmaxOutput 64x1000 64 train",
        "gather_nd 50x60 2x40:int32 train",
        "linalg.potrf 3x20x20 train",
        "dot 100000x20000:csr=1000 20000x4",
        "contrib.boolean_mask 100x4 100",
        "sgd_mom_update(lr=0.1, momentum=0.9) 3000x3000 3000x3000 3000x3000",
        "transpose(axes=(2, 0, 1)) 300x200x200",
        "mean(axis=0) 5000x4000 train",
        "contrib.interleaved_matmul_selfatt_qk(heads=4) 64x60x768 train",  # it merges batch and heads
        "contrib.interleaved_matmul_selfatt_valatt(heads=12) 128x8x2304 96x128x128 train",
        "contrib.interleaved_matmul_encdec_valatt(heads=4) 100x48x512 192x60x100 train",
        "np.linalg.svd 3x40x60 train",  # the sign of a vector is free
        "sample_gamma 6 6",  # it never returns on a negative parameter
        "np.vstack 4x3 2x3 train",  # it refuses an output that it is given
        "reset_arrays(num_arrays=2) 4x3 5",  # it has no output
        "_copyto 8x8 train",
        "multi_sgd_update(lrs=(0.1, 0.1), wds=(0, 0), num_weights=2) 4x3 4x3 5 5",
        "sgd_update(lr=0.1) 1000x2:row_sparse 1000x2:row_sparse",  # in place, on a weight with every row
        "make_loss 8x8 train",  # its gradient is not its slope, by design
        "Embedding(input_dim=300000, output_dim=16, sparse_grad=True) 8x5:int32 train",
        "LeakyReLU(act_type='prelu') 2x64x8x8 1 train",  # one slope for all channels
        "FullyConnected(num_hidden=30) 8x20 30x20:row_sparse 30x1:row_sparse",
        "BatchNorm 4x3x8x8 1x3x1x1 1x3x1x1 3 3 train",  # as many values as it needs, in another shape
        "Reshape(shape=(0, 0, 24, 30)) 32x96x720 train",  # its control must split the axis too
        "dot(forward_stype='csr') 25x4 4x90",  # a sparse result of dense inputs
        "arange(start=1.5, stop=400, step=1.5, dtype='int32')",  # its step is 1, as in NumPy
        "np.linspace(start=0, stop=5, num=40, dtype='int32')",
        "SoftmaxActivation 4x3x10",  # along the last axis, and not over a whole sample
        "_zeros(shape=(5, 0))",
        "_ones(shape=())",
        "contrib.RROIAlign(pooled_size=(3, 4), spatial_scale=0.5) 5x3x16x16 7x6",
        "elemwise_add 4x5:csr 4x5:csr train",
    ],
)
def test_a_healthy_call_passes(rehearse, text):
    result = rehearse(OLD, text).result
    assert result.outcome == "passed", result.detail


@pytest.mark.slow
def test_a_sparse_array_past_2_to_the_31_is_judged(rehearse):
    result = rehearse(NEW, "dot 100000x100000:csr=1000 100000x4").result
    assert (result.outcome, result.detail) == ("passed", "right against the same call in float64")


@pytest.mark.parametrize(
    ("version", "text", "outcome", "cause"),
    [
        (OLD, "log_softmax 4x50000:float16", "wrong_result", "precision.accumulation"),
        (
            OLD,
            "Pooling(global_pool=True, pool_type='sum') 1x1x7000x7000",
            "wrong_result",
            "precision.accumulation",
        ),
        (OLD, "take 3x8:float16 30000:int32 train", "wrong_result", "precision.accumulation"),
        (OLD, "CTCLoss 8000x1x12 1x40 train", "wrong_result", "precision.accumulation"),
        (OLD, "argmin(axis=0) 17000000", "wrong_result", "precision.index"),
        (OLD, "pick(axis=1) 2x17000000 2", "wrong_result", "precision.index"),
        (
            OLD,
            "Embedding(input_dim=17000000, output_dim=1, sparse_grad=True) 64 train",
            "wrong_result",
            "precision.index",
        ),
        (OLD, "BatchNorm 4x9x2x2 8 8 8 8", "wrong_result", "shape.mismatch"),
        (OLD, "SoftmaxActivation 4x3x10 train", "wrong_result", "result.wrong"),  # its gradient only
        (OLD, "batch_dot 2x4x4:int32 2x4x4:int32", "raised", "call.unsupported"),
        (OLD, "np.rot90(k=1, axes=(0, 1)) 6x8 train", "wrong_result", "result.wrong"),
        (OLD, "np.where_rscalar(scalar=2.0) 6x8:bool 6x8 train", "wrong_result", "result.wrong"),
        (OLD, "np.square 40x40:int32", "wrong_result", "result.wrong"),
        slow(OLD, "argsort(dtype='int32') 1800x100000", "raised", "size.workspace"),
        slow(OLD, "relu 3000000x800", "refused", "build.int32-sizes"),
        (NEW, "softmax 4x50000:float16", "passed", None),
        slow(NEW, "BatchNorm(axis=3) 28x1024x1024x1 train", "wrong_result", "precision.accumulation"),
        slow(NEW, "negative 2100000x1024", "passed", None),
        slow(NEW, "dot 2147483656 2147483656", "wrong_result", "size.overflow"),
    ],
)
def test_a_fault_has_its_outcome_and_its_cause(rehearse, version, text, outcome, cause):
    result = rehearse(version, text).result
    assert (result.outcome, result.cause) == (outcome, cause), result.detail


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("log_softmax 4x50000:float16", 'y = nd.log_softmax(x.astype("float32")).astype("float16")'),
        ("pick(axis=1) 2x17000000 2", 'y = nd.pick(x, nd.array(ids, dtype="int64"), axis=1)'),
        slow(
            "argmax(axis=1) 2x17000000",
            "y = nd.topk(x, axis=1, k=1, dtype='int32', is_ascend=False).squeeze(1)",
        ),
        slow(
            "BatchNorm 18x1x1024x1024 train",
            'layer.cast("float64")  # once\ny = layer(x.astype("float64")).astype("float32")',
        ),
    ],
)
def test_a_cure_is_the_text_that_ran(rehearse, text, code):
    assert code in [cure.code for cure in rehearse(OLD, text, cures=True).result.cures if cure.verified]


@pytest.mark.parametrize(
    ("version", "dtype"),
    [slow("1.5.1.post0", "float16"), slow("1.5.1.post0", "uint8"), (OLD, "int8"), (NEW, "int8")],
)
def test_a_large_array_of_a_dtype_that_from_numpy_refuses_is_no_fault(rehearse, version, dtype):
    result = rehearse(version, f"_copy 2100x1000:{dtype}").result
    assert result.outcome == "passed", result.detail


def test_a_giant_call_may_be_the_first_of_its_worker(session):
    new = session(NEW)
    call = completed(new, "_copy 2100000x1024:int8")
    new.pool.retire()
    result = measure(new, call, cures=False).result
    assert result.outcome == "passed", result.detail


@pytest.mark.slow
def test_a_large_convolution_in_onednn_is_judged_within_the_usual_memory(session):
    """Its output cannot be folded, and its workspace is 1.4 GiB at each run."""
    call = completed(session(OLD), "Convolution(kernel=(3, 3), pad=(1, 1), num_filter=64) 32x64x300x300")
    result = measure(session(OLD), call, cures=False).result
    assert (result.outcome, result.memory) == ("passed", "folded"), result.detail
    assert 1024 * MIB < result.workspace_bytes < result.peak_bytes < 4096 * MIB


def test_the_wrong_gradient_of_selu_is_named_with_a_cure(rehearse, session):
    measured = rehearse(OLD, "LeakyReLU(act_type='selu') 8x8 train", cures=True)
    (finding,) = calls.findings([measured], session(OLD).facts)
    assert "(selu)" in finding.summary and 'act_type="elu"' in finding.remedies[0].code
    assert rehearse(OLD, "LeakyReLU(act_type='elu', slope=1.673263) 8x8 train").result.outcome == "passed"


def test_code_that_does_not_run_verifies_nothing(session):
    call, pool = completed(session(OLD), "BatchNorm 4x2x8x8 train"), session(OLD).pool
    request = {"call": call, "gpu": None, "fold": False, "real_output_bytes": 0}
    reply = pool.ask(
        "rehearsal.requests.rehearse",
        {**request, "cure": OtherCall("", call.spelled(script='layer.cast("float64")\ny = layer(x)'))},
    )
    assert reply.status == "raised" and "uniform type" in reply.error


def test_a_rehearsal_has_one_id_whatever_its_names_and_its_place(session):
    call = completed(session(OLD), "softmax(axis=-1) 8x10")
    other = call._replace(where="train.py:3", inputs=(call.inputs[0]._replace(name="logits"),))
    first, second = (measure(session(OLD), each).result for each in (call, other))
    assert first.id == second.id == "call.softmax.d70b289522" and second.call["where"] == "train.py:3"


def test_a_workspace_that_does_not_fit_is_no_verdict(session, mxnet):
    call = completed(session(OLD), "sort 400x100000")
    tight = Session(Patient(mxnet(OLD)), RunOptions(max_memory=400 * MIB))
    with tight.steps():
        result = measure(tight, call, whole=True).result
    assert (result.outcome, result.skip_reason) == ("skipped", "memory")


def test_on_a_device_the_result_is_read_through_mxnet(session, mxnet, tmp_path, monkeypatch):
    """The CPU stands in for the GPU that this machine lacks."""
    calls = [completed(session(OLD), text) for text in ("relu 3000x1000 train", "softmax 8x32000:float16")]
    monkeypatch.setenv(
        "PYTHONPATH", with_startup_code(tmp_path, "import mxnet; mxnet.gpu = mxnet.cpu")["PYTHONPATH"]
    )
    on_gpu = Session(Patient(mxnet(OLD)), RunOptions(gpu=0))
    with on_gpu.steps():
        outcomes = [measure(on_gpu, call, cures=False, whole=True).result.outcome for call in calls]
    assert outcomes == ["passed", "wrong_result"]


@pytest.mark.parametrize(("projected", "shrunk"), [(256, "2"), (64, "2"), (512, "4"), (1024, "8")])
def test_a_projection_shrinks_with_its_lstm(session, projected, shrunk):
    text = f"RNN(state_size=512, num_layers=3, mode='lstm', projection_size={projected}) 3x4x128"
    control = session(OLD).pool.ask("rehearsal.requests.control", {"call": completed(session(OLD), text)})
    assert [control.value.attributes[name] for name in ("state_size", "projection_size")] == ["4", shrunk]
