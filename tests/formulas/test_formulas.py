"""The formulas, against real MXNet on some thousands of tiny calls: forward, by slope, and by moments."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from lt_doctor.worker.operators import table

from ..marks import slow

# Where MXNet is the one that is wrong: the operator, and a part of the call's text.
_IN_ALL = {
    ("_npi_var", ""),  # its gradient is zero
    ("_npi_std", ""),
    ("_npi_rarctan2_scalar", ""),  # its gradient is that of the other argument
    ("_npi_rot90", ""),  # its gradient turns the same way as its result
    ("LeakyReLU", "selu"),  # its gradient is a little off below zero
    ("SoftmaxActivation", "{}"),  # forward it takes the last axis, and backward all but the first
}
_BEFORE_2 = {
    ("_image_flip_left_right", "9, 3)"),  # it leaves the middle column unwritten
    ("mp_nag_mom_update", "'wd'"),  # its state decays the weight that it has already updated
}
FAULTS = {
    "1.6.0": {*_IN_ALL, *_BEFORE_2, ("Deconvolution", "dilate"), ("gather_nd", "(2, 5, 2)")},
    "1.9.1": {*_IN_ALL, *_BEFORE_2, ("_npi_where_lscalar", ""), ("_npi_where_rscalar", "")},
    "2.0.0b1": {*_IN_ALL, ("_npi_fmod", "(3, 1, 4)"), ("_npi_rfmod_scalar", "")},
}
# No call of these runs here: they need a GPU, or MXNet's own code to call them, or are another's alias.
NOT_RUN = {
    *["_contrib_ModulatedDeformableConvolution", "_npx_modulated_deformable_convolution"],
    *["_copyto", "_zeros_without_dtype", "concat", "flatten", "reshape", "_npi_reshape", "_npx_batch_norm"],
}
# These choose a kernel or a dtype, or repeat what the inputs' shapes say.
NEUTRAL = {
    *["ctx", "workspace", "cudnn_off", "cudnn_tune", "im2col_step", "optimize", "key", "normalize"],
    *["dtype", "out_dtype", "is_int", "cast_narrow", "stype", "forward_stype", "sparse_grad"],
    *["min_calib_range", "max_calib_range"],
    *["num_args", "num_arrays", "num_outputs", "num_filter", "num_hidden", "input_dim", "output_dim"],
    *["has_weights", "weighted"],
}
# Operators that list attributes which they do not use, or which no call on the CPU makes a formula read.
UNUSED = {
    "_linspace": "step repeat infer_range",
    "_npi_linspace": "step repeat infer_range start_uint stop_uint",
    "_npi_hstack": "dim",
    "_npi_dstack": "dim",
    "_scatter_set_nd": "shape",
    "mp_sgd_update": "lazy_update",
    "mp_sgd_mom_update": "lazy_update",
    "_contrib_DeformableConvolution": "layout",
    "_npx_deformable_convolution": "layout",
    "_contrib_AdaptiveAvgPooling2D": "kernel stride pad layout pool_type global_pool pooling_convention"
    " p_value count_include_pad",
    "RNN": "lstm_state_clip_max lstm_state_clip_nan",
}


@pytest.fixture(scope="module", params=["1.9.1", "2.0.0b1", slow("1.6.0")])
def compared(request, mxnet):
    done = subprocess.run(
        [mxnet(request.param), "-m", "tests.formulas.comparing"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    found = json.loads(done.stdout.splitlines()[-1])
    ran = {call["operator"] for call in found["calls"] if call["outcome"] in ("agrees", "differs")}
    return {**found, "faults": FAULTS[request.param], "ran": ran}


def test_formulas_differ_from_mxnet_only_where_it_is_wrong(compared):
    def is_about(call, fault):
        return call["operator"] == fault[0] and fault[1] in call["call"]

    differing = [call for call in compared["calls"] if call["outcome"] == "differs"]
    assert [call for call in differing if not any(is_about(call, each) for each in compared["faults"])] == []
    assert [each for each in compared["faults"] if not any(is_about(call, each) for call in differing)] == []


def test_every_formula_is_compared(compared):
    # MXNet 2.0 gave this name to another distribution, for which the formula raises.
    assert set(compared["ignored"]) - compared["ran"] - NOT_RUN <= {"_sample_multinomial"}


def test_no_formula_ignores_an_attribute(compared):
    ignored = {
        (name, attribute)
        for name in compared["ran"]
        for attribute in compared["ignored"][name]
        if attribute not in NEUTRAL and attribute not in UNUSED.get(name, "").split()
    }
    assert ignored == set()


def test_every_operator_that_gluon_calls_has_a_formula(compared):
    # A loop only runs other operators.
    names = set(compared["called_by_gluon"]) - {"_foreach", "_npx_foreach"}
    assert {"Convolution", "RNN", "CTCLoss", "adam_update", "multi_mp_sgd_mom_update"} <= names
    assert [name for name in names if table.lookup(name).formula is None] == []
