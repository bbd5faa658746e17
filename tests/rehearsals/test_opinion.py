"""Faults that MXNet's own float64 does not show, and healthy calls that look like them."""

import subprocess

import pytest

from lt_doctor.rules import calls

from ..cli.running import ROOT
from ..marks import slow
from .conftest import completed

OLD, NEW = "1.9.1", "2.0.0b1"
WRONG, ROUNDS, WRAPS = "result.wrong", "precision.index", "precision.accumulation"
# It decays the weight that it has already updated, so only its state is wrong.
NAG = "mp_nag_mom_update(lr=0.5, momentum=0.9, wd=0.5) 9x9:float16 9x9:float16 9x9 9x9"


@pytest.mark.parametrize(
    ("version", "text", "cause"),
    [
        (OLD, "np.std(axis=1) 8x9 train", WRONG),  # its gradient is zero
        (OLD, "image.flip_left_right 6x9x3", WRONG),  # it skips the middle column
        (OLD, NAG, WRONG),
        (OLD, "argmax(axis=1) 4x300:uint8", ROUNDS),
        (OLD, "arange(start=0, stop=5000, dtype='float16')", ROUNDS),
        (OLD, "contrib.bipartite_matching(threshold=0.1) 2x5000:float16", ROUNDS),
        (OLD, "ravel_multi_index(shape=(5000, 5000)) 2x16", ROUNDS),
        (OLD, "sample_multinomial(dtype='float16') 2x5000", ROUNDS),
        (OLD, "sum(axis=2) 32x32x3:uint8", WRAPS),
        (OLD, "mean(axis=2) 32x32x3:uint8", WRAPS),
        (OLD, "cumsum(axis=1) 8x100:int8", WRAPS),
        slow(
            "1.6.0", "Deconvolution(kernel=(3, 3), dilate=(2, 2), stride=(2, 2), num_filter=2) 1x2x6x6", WRONG
        ),
        slow(
            "1.7.0.post2",
            "Deconvolution(kernel=(2, 2), stride=(2, 2), num_filter=128, no_bias=False) 8x256x16x16",
            WRONG,
        ),
        slow(OLD, "softmax_cross_entropy 3000000x10 3000000", WRAPS),
        slow(NEW, "LayerNorm 1x2147483656:float16", WRAPS),
    ],
)
def test_wrong_numbers_have_their_cause(rehearse, version, text, cause):
    result = rehearse(version, text).result
    assert (result.outcome, result.cause) == ("wrong_result", cause), result.detail


@pytest.mark.parametrize(
    "text",
    [
        "Deconvolution(kernel=(3, 3), dilate=(2, 2), stride=(2, 2), num_filter=2) 1x2x6x6",  # not in float64
        "LayerNorm(output_mean_var=True) 8x8 train",
        "floor 8x8 train",
        "cast_storage(stype='row_sparse') 20000x128",  # its result is read in place
        "sum 100x100:int32",
        "elemwise_add 8x8:int8 8x8:int8",
        "_greater_scalar(scalar=50.5) 8x8:int32",  # 50 gives the same
        "sample_multinomial(dtype='uint8') 2x200",
        "random.gamma(alpha=0.1, beta=3, shape=(60, 60))",
        "dot(transpose_a=True) 40x50:csr 40x3",
        "log_softmax(axis=-1) 1 train",
        "adam_update(lr=0.1) 40x5 40x5:row_sparse 40x5 40x5",
    ],
)
def test_numpy_agrees_with_a_healthy_call(rehearse, text):
    result = rehearse(OLD, text).result
    assert (result.outcome, result.cause, result.reference) == ("passed", None, "numpy"), result.detail


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("_mul_scalar(scalar=0.5) 8x8:int32", "0.5 becomes 0"),
        ("_plus_scalar(scalar=2.5) 8x8:uint8", "2.5 becomes 2"),
        ("_lesser_scalar(scalar=0.001) 8x8:int32", "0.001 becomes 0"),
        ("_div_scalar(scalar=100000) 8x8:float16", "100,000 becomes inf"),
    ],
)
def test_a_changed_scalar_is_a_warning(rehearse, session, text, said):
    (finding,) = calls.findings([rehearse(OLD, text)], session(OLD).facts)
    assert (finding.id, finding.severity) == (WRONG, "warning") and said in finding.evidence[0]


def test_a_sum_that_wraps_is_cured_in_int64(rehearse):
    (cure,) = rehearse(OLD, "sum 32x32x3:uint8", cures=True).result.cures
    assert (cure.code, cure.verified) == ('y = nd.sum(x.astype("int64"))', True)


def test_the_script_of_a_fault_that_only_numpy_shows_fails(session, mxnet):
    old = session(OLD)
    expected = {
        NAG: "mom after the call",
        "mean(axis=2) 8x8x3:uint8": "result 0",
        "np.std(axis=1) 8x9 train": "x.grad along a direction",
    }
    scripts = [
        old.pool.ask(
            "rehearsal.script.write", {"call": completed(old, text), "judged": True, "gpu": None}
        ).value
        for text in expected
    ]
    each = f"for script in {scripts!r}:\n try: exec(script, {{}})\n except SystemExit as end: print(end)"
    done = subprocess.run([mxnet(OLD), "-"], input=each, capture_output=True, text=True)
    said = [line.split(":")[0].split(",")[0] for line in done.stdout.splitlines()]
    assert said == list(expected.values()), done.stderr


def test_draws_are_set_against_their_distribution(mxnet):
    """No wheel is known to draw from a wrong distribution, so NumPy's generator stands in for one."""
    code = """if True:
        import numpy
        from lt_doctor.worker.judge import moments
        random = numpy.random.RandomState(0)
        for mean, deviation in ((2, 3), (2.9, 3), (2, 9), (2, 2)):
            print(str(moments.mismatch(lambda: random.normal(mean, deviation, 1000), 2, 9)).split(" of ")[0])
    """
    done = subprocess.run([mxnet(OLD), "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["None", "the mean", "the variance", "the variance"], done.stderr


@pytest.mark.slow
def test_the_script_of_a_long_sum_with_no_float64_kernel_fails(session, mxnet):
    old = session(OLD)
    request = {"call": completed(old, "InstanceNorm 1x1x4320x7680"), "judged": True, "gpu": None}
    script = old.pool.ask("rehearsal.script.write", request).value
    done = subprocess.run([mxnet(OLD), "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("result 0"), done.stderr
