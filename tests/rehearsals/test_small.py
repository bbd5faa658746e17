"""The rule that spares a call a run at its own size, against real runs at its very edge."""

import pytest

from lt_doctor.worker.operators import small

from ..marks import slow
from .conftest import completed

# {} is the length at the rule's edge: one more, and the call is no longer small.
EDGES = [
    ("BatchNorm(fix_gamma=False) {}x1x1024x1024 train", 2),
    ("BatchNorm(axis=3) {}x1024x1024x1 train", 2),
    ("InstanceNorm 1x1x{}x1024 train", 2048),
    ("LayerNorm 2x{} train", 2**21),
    ("norm {} train", 2**21),
    ("softmax 1x{} train", 2**21),
    ("L2Normalization 1x{} train", 2**21),
    ("Pooling(global_pool=True, pool_type='avg') 1x1x{}x1024 train", 2048),
    ("Embedding(input_dim=2, output_dim=1) {}:int32 train", 2**21),
    ("FullyConnected(num_hidden=2) {}x2 train", 2**21),
    ("Convolution(kernel=(1, 1), num_filter=2) {}x2x1024x1024 train", 2),
    ("broadcast_mul {}x1 1x1 train", 2**21),
    ("softmax 100x{}:float16 train", 64),
    ("mean(axis=1) 100x{}:float16 train", 64),
    ("argmax(axis=1) 8x{}:float16", 2048),
    ("argmax(axis=1) 1x{}", 2**24),
    ("take {}x1 16", 2**24),
]


@pytest.mark.parametrize("version", ["1.9.1", slow("2.0.0b1")])
@pytest.mark.parametrize(("text", "edge"), EDGES)
def test_the_largest_small_call_is_right_with_room_to_spare(session, rehearse, version, text, edge):
    assert small.is_small(completed(session(version), text.format(edge)))
    assert not small.is_small(completed(session(version), text.format(edge + 1)))
    result = rehearse(version, text.format(edge)).result
    assert result.outcome == "passed" and result.relative_error < 0.005, result.detail


def test_the_largest_workspace_of_a_small_call_does_not_wrap(session, rehearse):
    text = "topk(dtype='int32') {}x1024"
    assert not small.is_small(completed(session("1.9.1"), text.format(2**17)))
    assert small.is_small(completed(session("1.9.1"), text.format(2**17 - 1)))
    result = rehearse("1.9.1", text.format(2**17 - 1)).result
    assert result.outcome == "passed" and 2**30 < result.workspace_bytes < 2**31


@pytest.mark.parametrize(
    "text",
    [
        "cumsum 4x4",
        "sum 4x4:int32",
        "relu 4x4:csr",
        "BatchNorm 2x3000 2 2 2 2",
        "dot 4x4x4 4x4",
        "arange(start=0, stop=2)",
    ],
)
def test_what_the_rule_does_not_know_is_rehearsed(session, text):
    assert not small.is_small(completed(session("1.9.1"), text))
