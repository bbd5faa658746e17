"""A cause, and its advice, follow what the rest of the text shows."""

import pytest

from lt_doctor.commands.explain import findings_in

from .logs import TRAINING

NO_NUMBERS = "Check failed: size == to->Size() copying size mismatch"


def stack(*libraries):
    frames = (f"  [bt] ({n}) /env/lib/{name}(+0x1f0) [0x7f00aa]\n" for n, name in enumerate(libraries))
    return "Segmentation fault: 11\n\nStack trace:\n" + "".join(frames)


def only(text):
    (finding,) = findings_in(text)
    return finding


def blames_the_size(finding):
    return "under 2^31" in str(finding.remedies)


@pytest.mark.parametrize(
    "printed",
    [
        "x.shape = (60000, 50000)",
        "(60000L, 50000L)",
        "<NDArray 60000x50000 @cpu(0)>",
        "a 60000 x 50000 matrix",
        "input shape: [60000,50000]",
        "it has 3,000,000,000 elements",
    ],
)
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Segmentation fault: 11", "crash.native"),
        (NO_NUMBERS, "size.overflow"),
        ("Invalid type '<class 'numpy.ndarray'>' for data, should be NDArray", "size.overflow"),
    ],
)
def test_a_large_shape_counts_with_its_elements(printed, message, cause):
    finding = only(f"{printed}\n{TRAINING * 20}{message}")
    assert finding.id == cause and finding.confidence != "possible"
    assert finding.evidence[-1].startswith("line 1:") and "3,000,000,000 elements" in finding.evidence[-1]
    assert blames_the_size(finding) or cause != "crash.native"


def test_a_shape_at_the_start_of_a_long_log_still_counts():
    assert blames_the_size(only(f"data (60000, 50000)\n{TRAINING * 5000}Segmentation fault: 11"))


@pytest.mark.parametrize(
    "printed",
    [
        "",
        "shape (256, 3, 224, 224)",
        "lr_steps=[100000, 160000]",
        "range(100000, 200000)",
        "file size: 3000000000",
    ],
)
def test_without_a_large_tensor_no_size_is_blamed(printed):
    assert not blames_the_size(only(f"{printed}\n{TRAINING}Segmentation fault: 11"))
    assert only(f"{printed}\n{TRAINING}{NO_NUMBERS}").id == "shape.mismatch"


def test_a_crash_in_another_library_names_it_whatever_the_sizes():
    finding = only(
        "(60000, 50000)\n" + stack("libmxnet.so", "libc.so.6", "libc.so.6", "libopencv_core.so.4.2")
    )
    assert "libopencv_core.so" in finding.summary and "libopencv_core.so" in finding.remedies[0].text
    assert not blames_the_size(finding)


def test_a_crash_in_a_library_that_mxnet_called_may_still_be_of_a_size():
    finding = only(
        "(60000, 50000)\n" + stack("libmxnet.so", "libpthread.so.0", "libopenblas.so.0", "libmxnet.so")
    )
    assert "libopenblas.so" in finding.summary and blames_the_size(finding)


def test_a_crash_in_mxnet_is_not_laid_on_its_callers_or_on_python():
    assert only(stack("libmxnet.so", "libc.so.6", "libpython3.8.so.1.0")).summary.startswith("MXNet")
    assert only(stack("libmxnet.so", "libc.so.6", "libmxnet.so", "libgomp.so.1")).summary.startswith("MXNet")


@pytest.mark.parametrize("death", ["Floating point exception (core dumped)", "exited with code 136"])
@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("<NDArray 5x0 @cpu(0)>", "crash.zero-size"),
        ("rois.shape: (0, 5)", "crash.zero-size"),
        ("x = mx.nd.array([])", "crash.zero-size"),
        ("pad=(0, 0), axes=(0, 2, 3), shape (1, 5)", "crash.native"),
    ],
)
def test_a_division_by_zero_is_of_an_empty_array_where_one_is_shown(death, printed, cause):
    finding = only(f"{printed}\n{death}")
    assert finding.id == cause and not blames_the_size(finding)


@pytest.mark.parametrize(
    ("text", "confidence"),
    [
        ("run.sh: line 2:  77 Segmentation fault      (core dumped) python a.py", "certain"),
        ("Fatal Python error: Segmentation fault", "certain"),
        ("Could this be a segmentation fault?", "likely"),
    ],
)
def test_only_a_programs_own_words_are_certain(text, confidence):
    assert only(text).confidence == confidence


def test_an_abort_with_no_error_before_it_is_a_crash():
    assert only(f"{TRAINING}Aborted (core dumped)").id == "crash.native"


def test_too_many_open_files_account_for_a_lost_worker():
    assert only("Worker timed out after 120 seconds\nOSError: Too many open files").id == "limit.open-files"


def test_a_gpu_that_is_not_there_needs_no_new_driver():
    finding = only("CUDA: invalid device ordinal")
    assert "num_gpus" in str(finding.remedies) and "Install" not in str(finding.remedies)


def test_a_drivers_own_error_gets_its_own_cure():
    assert "fabric manager" in only("CUDA: system not yet initialized").remedies[0].text
    assert (
        "nvidia_uvm"
        in only("Check failed: e == cudaSuccess (999 vs. 0) CUDA: unknown error").remedies[0].text
    )


OVERFLOW = "Check failed: size == to->Size() (-1294967296 vs. 3000000000)"
NO_BOOL = "AttributeError: module 'numpy' has no attribute 'bool'"
NO_WHEEL = "No matching distribution found for mxnet==1.9.1"


@pytest.mark.parametrize(
    ("text", "said", "never"),
    [
        (OVERFLOW, "mxnet==2.0.0b1", "Move the job"),
        (f"OS: Windows 11\n{OVERFLOW}", "Move the job", "2.0.0b1"),
        (f"--Hardware Info--\nmachine : aarch64\n{OVERFLOW}", "Move the job", "2.0.0b1"),
        (f'File "/env/python3.10/site-packages/mxnet/a.py"\n{NO_BOOL}', "numpy==1.23.5", "1.26.4"),
        (f'File "/env/python3.12/site-packages/mxnet/a.py"\n{NO_BOOL}', "numpy==1.26.4", "numpy==1.23.5"),
        ("OSError: libarmpl_lp64_mp.so: cannot open shared object file", "Arm Performance", "apt"),
        (f"OS: Windows 11\n{NO_WHEEL}", "mxnet==1.7.0.post2", "1.9.1"),
        (f"--Python Info--\nVersion : 3.7.1\nArch : ('32bit', 'ELF')\n{NO_WHEEL}", "32-bit Python", "pip"),
        ("OS: macOS 12\nGPU support is disabled", "no CUDA wheel", "mxnet-cu"),
    ],
)
def test_advice_fits_the_platform_and_the_python_that_the_text_shows(text, said, never):
    remedies = only(text).remedies
    first = str(remedies[:2] if OVERFLOW in text else remedies[0])
    assert said in first and never not in first


def test_an_empty_text_has_no_findings():
    assert findings_in("") == ()
