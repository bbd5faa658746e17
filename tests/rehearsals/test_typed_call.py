"""`probe --call`."""

import json
import subprocess

import pytest

from lt_doctor.commands.preflight.typed_call import parse
from lt_doctor.engine import repro
from lt_doctor.errors import InputError
from lt_doctor.worker.operators.catalogue import PROBES

from .conftest import completed


@pytest.mark.parametrize(
    "text",
    [
        "Pooling(kernel=(2, 2), pool_type='max')",
        " mx.nd.Pooling( kernel=[2,2], pool_type=max, )",
        "F.Pooling(kernel=(2,2),pool_type=“max”)",
    ],
)
def test_a_call_is_read_as_people_type_it(text):
    call = parse(text, ["1x1x4x4:fp16"], False)
    assert (call.operator, call.attributes) == ("Pooling", {"kernel": "(2, 2)", "pool_type": "max"})
    assert (call.inputs[0].shape, call.inputs[0].dtype) == ((1, 1, 4, 4), "float16")


@pytest.mark.parametrize(
    "text",
    [
        "softmax(axis=open('x', 'w'))",
        "open('x', 'w').write(a=1)",
        "softmax(1)",
        "softmax(**{})",
        "a b",
        "",
        "(" * 9999,
    ],
)
def test_text_is_never_evaluated(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="--call"):
        parse(text, [], False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sofmax 4", "Did you mean softmax?"),
        ("softmax(axs=1) 4", "has no attribute axs"),
        ("softmax(axis='x') 4", "expect int"),
        ("dot 4x5 4x5", "dot shape error"),
        ("relu 4 4", "takes 1 of --input"),
    ],
)
def test_what_mxnet_does_not_take_is_named(session, text, said):
    assert said in completed(session("1.9.1"), text)


@pytest.mark.slow
@pytest.mark.parametrize(("call", "given"), [("softmax(axis=7)", "4x4"), ("_cvimdecode", "400:uint8")])
def test_a_call_that_cannot_be_rehearsed_is_one_line_and_exit_2(cli, mxnet, call, given):
    done = cli("probe", "--call", call, "--input", given, "--python", mxnet("1.9.1"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.mark.slow
def test_a_failing_call_gets_its_limit_and_a_script_that_fails_until_it_is_cured(cli, mxnet, tmp_path):
    python, script = mxnet("1.9.1"), tmp_path / "repro.py"
    call = ("--call=softmax", "--input=8x32000:float16", "--find-limit", "--repro", script)
    done = cli("probe", *call, "--format=json", "--python", python)
    (probe,) = json.loads(done.stdout)["probes"]
    assert (done.returncode, probe["call"]["operator"]) == (1, "softmax") and probe["relative_error"] > 1
    assert 8 * 500 < probe["limit"]["last_good"] == probe["limit"]["first_bad"] - 8 < 8 * 4000
    for setting, code in (("0", 1), ("1", 0)):
        assert subprocess.run([python, script], env={"MXNET_SAFE_ACCUMULATION": setting}).returncode == code


def test_the_script_of_a_gradient_that_is_wrong_in_every_dtype_fails(session, mxnet):
    old = session("1.9.1")
    call = completed(old, "np.rot90(k=1, axes=(0, 1)) 6x8 train")
    script = old.pool.ask("rehearsal.script.write", {"call": call, "judged": True, "gpu": None}).value
    done = subprocess.run([mxnet("1.9.1"), "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 1 and "off the slope of the forward pass" in done.stderr


def test_scripts_of_healthy_calls_of_every_kind_find_nothing(session, mxnet):
    texts = (
        "InstanceNorm 2x3x9x9 train",
        "CTCLoss 20x2x9 2x3 train",
        "concat(dim=1) 4x3 4x2 train",
        "gather_nd 5x6 2x4:int32 train",
        "Dropout 40x40 train",
        "dot 40x50:csr 50x3",
        "contrib.interleaved_matmul_selfatt_qk(heads=2) 3x2x12 train",
        "Embedding(input_dim=9, output_dim=4, sparse_grad=True) 5 train",
        "_random_normal_like 40x40",
        "np.argmax(axis=1) 8x500:float16",
        "cumsum(dtype=int32) 3x5",
        "_npx__image_flip_top_bottom 6x8x3",
        "multi_sgd_update(lrs=(0.1, 0.1), wds=(0, 0), num_weights=2) 4x3 4x3 5 5",
        "multi_mp_sgd_update(lrs=(0.1,), wds=(0,), num_weights=1) 4x3:float16 4x3:float16 4x3",
        "preloaded_multi_sgd_mom_update(momentum=0.9, num_weights=2) 4x3 4x3 4x3 5 5 5 2 2",
    )
    old = session("1.9.1")
    scripts = [
        old.pool.ask("rehearsal.script.write", {"call": completed(old, t), "judged": True, "gpu": None}).value
        for t in texts
    ]
    done = subprocess.run([mxnet("1.9.1"), "-"], input="\n".join(scripts), capture_output=True, text=True)
    assert done.stdout.count("The fault is not here.") == len(texts), done.stderr


def test_a_script_runs_on_the_device_that_was_asked_for(session, mxnet):
    """A second CPU context stands in for a GPU."""
    old = session("1.9.1")
    request = {"call": completed(old, "softmax 8x10"), "judged": False, "gpu": 3}
    rehearsed = old.pool.ask("rehearsal.script.write", request).value
    closed_form = repro.script(PROBES["argmax.precision"], 2**10, gpu=3)
    shows = "\nprint(array((2,), 'float32', 0, {}).context, y.context)"
    for script, right in ((rehearsed + "print(nd.ones(1).context)", 1), (closed_form + shows, 2)):
        text = script.replace("mx.gpu(3)", "mx.cpu(3)")
        done = subprocess.run([mxnet("1.9.1"), "-"], input=text, capture_output=True, text=True)
        assert done.stdout.count("cpu(3)") == right, done.stderr
