"""On a GPU, the small rule spares no call whose kernel may be launched on too many blocks."""

import pytest

from lt_doctor.worker.operators import small

from .conftest import completed

PAD = "Pad(mode='edge', pad_width=(0, 0, 0, 0, 0, 0, 1, 1))"


# {} is the longest length that 65,535 blocks cover.
@pytest.mark.parametrize(
    ("text", "edge"),
    [
        ("SoftmaxOutput {}x10", 65535),
        ("SoftmaxOutput(preserve_shape=True) 3x{}x10", 65535 // 3),
        ("softmax_cross_entropy {0}x10 {0}", 65535),
        (PAD + " 1x1x{}x4094", 4095),
        (PAD + " 1x{}x2x2", 65535),
        (PAD + " {}x1x2x2", 65535),
        ("transpose(axes=(0, 2, 1)) {}x3x3", 65535),
        ("transpose {}x64", 65535 * 8),
        ("LayerNorm 2x{} train", 65535 * 32),
    ],
)
def test_a_call_past_the_grid_is_small_only_on_the_cpu(session, text, edge):
    within, past = (completed(session("1.9.1"), text.format(length)) for length in (edge, edge + 1))
    assert small.is_small(within, on_gpu=True)
    assert small.is_small(past) and not small.is_small(past, on_gpu=True)


@pytest.mark.parametrize("text", ["softmax 70000x10 train", "relu 4000000 train", "LayerNorm 70000x8 train"])
def test_a_kernel_that_fits_its_work_to_the_grid_stays_small(session, text):
    assert small.is_small(completed(session("1.9.1"), text), on_gpu=True)
