"""A job whose tensor is too large is told which batch fits."""

import re

import pytest


def remedies(finding):
    return " ".join(each["text"] for each in finding["remedies"])


def test_a_module_is_given_the_batch_that_fits_and_is_not_sent_to_mxnet_2(job):
    code = """
        scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2_200_000, name="scores")
        loss = mx.sym.sum(scores, axis=1) * mx.sym.var("share")
        module = mx.mod.Module(loss, data_names=["data", "share"], label_names=None)
        module.bind([("data", (1024, 2)), ("share", (1024,))], for_training=False)
        module.init_params()
        module.forward(mx.io.DataBatch([nd.ones((1024, 2)), nd.ones(1024)]))
    """
    said = remedies(job("1.9.1", code).finding("build.int32-sizes"))
    assert said.startswith("Use a batch of at most 976,") and "Install the wheel" not in said


@pytest.mark.slow
def test_a_single_call_is_given_the_batch_that_fits(job):
    code = """
        try:
            nd.FullyConnected(nd.ones((1024, 2)), nd.ones((2_200_000, 2)), num_hidden=2_200_000, no_bias=True)
        finally:
            os._exit(0)  # before the engine fills 9 GB
    """
    said = remedies(job("1.9.1", code).finding("build.int32-sizes"))
    assert said.startswith("Use a batch of at most 976,") and "Install the wheel" in said


@pytest.mark.slow
def test_the_batch_that_is_given_for_a_workspace_has_no_such_fault(job):
    code = """
        try:
            nd.topk(nd.empty(({batch}, 1024)))
        finally:
            os._exit(0)
    """
    said = remedies(job("1.9.1", code.format(batch=3 * 2**16)).finding("size.workspace"))
    batch = int(re.match(r"Use a batch of at most ([\d,]+),", said)[1].replace(",", ""))
    assert batch > 2**16 and job("1.9.1", code.format(batch=batch)).ids == []
