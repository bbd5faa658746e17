import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_doctor.render.text import plain

from ..installs import patients
from ..marks import slow
from .logs import TRAINING, WRAPPED_COPY, features, ids, int64

NUMPY_COPY = "import numpy; mx.nd.array(numpy.zeros((2_500_000, 1000), 'uint8'), dtype='uint8')"
SHORT_GAMMA = "p = mx.nd.ones(2); mx.nd.BatchNorm(mx.nd.ones((2, 4_000_000)), p, p, p, p).wait_to_read()"
FALLBACK = "mx.nd.softmax(mx.nd.ones((2, 2)).tostype('csr')).wait_to_read()"
SPLIT = "x = mx.nd.ones((4, 9)).tostype('csr'); print(x, mx.gluon.utils.split_and_load(x, [mx.cpu()] * 2))"


@pytest.mark.parametrize(
    ("version", "code", "expected", "said"),
    [
        ("1.9.1", "mx.nd.zeros((3_000_000, 1000))", ["build.int32-sizes"], "3,000,000,000 elements"),
        slow("1.5.1.post0", NUMPY_COPY, ["size.overflow"], "2,500,000,000 elements: 352,516,354 more"),
        ("1.9.1", SHORT_GAMMA, ["shape.mismatch", "crash.native"], "axis"),
        slow("2.0.0b1", SHORT_GAMMA, ["shape.mismatch"], "no overflow"),
        slow("2.0.0b1", "mx.nd.ones((2**25, 2**25)).wait_to_read()", ["memory.host"], "allocation failed"),
        slow("1.9.1", "mx.nd.ones(1, mx.gpu())", ["gpu.cpu-only-build"], "GPU support is disabled"),
        slow("1.9.1", FALLBACK, ["sparse.densified"], "softmax got sparse input"),
        slow("2.0.0b1", SPLIT, ["sparse.densified"], "made a dense copy"),
        slow("1.9.1", SPLIT, [], "no symptom"),
    ],
)
def test_what_real_wheels_print(explained, mxnet, version, code, expected, said):
    session = ["sh", "-c", 'echo ">>> $2"; "$1" -c "import mxnet as mx; $2"; echo "exit code $?"', "sh"]
    log = subprocess.run([*session, mxnet(version), code], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    report = explained(log.stdout)
    assert ids(report) == expected
    assert said in " ".join(plain(report).split())


@pytest.mark.parametrize(
    ("install", "expected"),
    [
        ("old", "install.numpy-incompatible"),
        slow("3.12", "install.numpy-incompatible"),
    ],
)
def test_a_plain_pip_installs_traceback_gets_the_cure_for_its_python(explained, install, expected):
    log = subprocess.run([patients.plain_install(install), "-c", "import mxnet"], capture_output=True).stderr
    report = explained(log)
    assert ids(report) in ([expected], ["install.distutils-missing"])
    assert ("numpy==1.23.5" in str(report.findings[0].remedies[0].commands)) == (install == "old")


MESSAGES = {
    "size.overflow": [
        "Check failed: this->shape_.Size() == shape.Size() (6000000000 vs. 1705032704) TBlob.get_with_shape",
        "Check failed: a.Size() == b.Size() (3000000000 vs. 18446744072414584320)",
        "Shape inconsistent, Provided = [10,4900000000], inferred shape=(10,605032704)",
        "Incompatible attr in node fc at 0-th output: expected [70000,70000], got [605032704]",
        "Check failed: dim_size >= -1 (-1294967296 vs. -1) : shape dim size must be >= -1, while received",
        "OverflowError: unsigned int is greater than maximum",
        "Check failed: dshape[i] < INT32_MAX: Pooling does not support large dimensions (>= 2^31).",
        "TypeError: Invalid type '<type 'numpy.ndarray'>' for data, should be NDArray or numpy.ndarray",
    ],
    "build.int32-sizes": ["Size of output exceeds the maximum index. Try setting `USE_INT64_TENSOR_SIZE`."],
    "shape.mismatch": [
        "MXNetError: TBlob.get_with_shape: new and old shape do not match total elements",
        "Shape inconsistent, Provided=(1,100), inferred shape=(1000,100)",
        "ValueError: Shape inconsistent: expected (3L, 4L) vs got (3L, 5L)",
        "Check failed: size == to->Size() (3000000000 vs. 4000000000) : copying size mismatch",
        "Check failed: l == 1 || r == 1: operands could not be broadcast together with shapes [2,3] [4,5]",
        "could not be broadcast together with remapped shapes[original->remapped]: (2, 3) "
        "and requested shape (4, 5)",
        "Check failed: (dshape[j]) == (tmp[j]) Incorrect shape[2]: (8,4,6,6). (first input shape: (8,5,7,7))",
        "Check failed: lshape_k == rshape_k: batch_dot shape error(shape mismatch): [2,3,3] X [2,4,4]",
        "Check failed: oshape.Size() == dshape.Size() Target shape size is different to source.",
    ],
    "gpu.nvrtc": [
        "Check failed: compileResult == NVRTC_SUCCESS (5 vs. 0) : NVRTC Compilation failed.",
        "CUDA Driver: the provided PTX was compiled with an unsupported toolchain.",
    ],
    "precision.index": ["'dtype' does not have a sufficient precision to represent the indices of the input"],
    "gpu.launch-limit": [
        "tensor_gpu-inl.cuh:58: too large launch parameter: Softmax[90000,1], [256,1,1]",
        "Name: mxnet_generic_kernel ErrStr:too many resources requested for launch",
    ],
    "gpu.fork": ["Check failed: e == cudaSuccess: CUDA: initialization error"],
    "limit.open-files": [
        "Failed to open shared memory. shm_open failed with error Too many open files",
        "OSError: [Errno 24] Too many open files",
        "RuntimeError: received 0 items of ancdata",
    ],
    "install.no-wheel": [
        "ERROR: No matching distribution found for mxnet-cu118",
        "Could not find a version that satisfies the requirement mxnet_cu92<2,>=1.8 (from versions: none)",
        "Unable to find installation candidates for mxnet (1.9.1)",
        "PackagesNotFoundError: The following packages are not available from current channels:\n\n  - mxnet",
    ],
    "install.version-mismatch": [
        "ImportError: cannot import name 'replace_file' from 'mxnet.gluon.utils' (/env/utils.py)",
        "ModuleNotFoundError: No module named 'mxnet.contrib.amp'",
        "AttributeError: module 'mxnet' has no attribute 'mod'",
        "RuntimeError: Legacy mxnet-mkl==1.3.1 detected, some modules will not work properly.",
        "sockeye 2.3.0 requires mxnet==1.7.0, but you have mxnet 1.9.1 which is incompatible.",
        "OSError: /env/horovod/mxnet/mpi_lib.so: undefined symbol: _ZN5mxnet7NDArray4SaveEv",
        "ImportError: Extension horovod.mxnet has not been built.",
        "sockeye 1.18 has requirement mxnet<1.5,>=1.4, but you'll have mxnet 1.6.0 which is incompatible.",
        "RuntimeError: Please use mxnet version >= 2.0.0",
        "Check failed: op != nullptr: Operator _npi_add is not registered",
        "ImportError: Unable to import modules due to missing `mxnet` & `torch`.\nmxnet-cu100==1.4.1",
    ],
    "install.duplicate-openmp": [
        "OMP: Error #15: Initializing libomp.dylib, but found libiomp5.dylib already initialized.",
        "Assertion failure at kmp_runtime.cpp(6481): __kmp_team_pool == __null.",
    ],
    "memory.gpu": [
        "pooled_storage_manager.h:161: cudaMalloc retry failed: out of memory",
        "Check failed: e == cudaSuccess || e == cudaErrorCudartUnloading CUDA: out of memory",
        "MXNetError: Memory allocation failed out of memory",
        "src/storage/./pooled_storage_manager.h:62: Memory allocation failed.",
        "CUDA_ERROR_OUT_OF_MEMORY",
    ],
    "memory.host": [
        "cpu_device_storage.h:73: Failed to allocate CPU Memory",
        "Check failed: ret == 0 (12 vs. 0) Allocation failed",
        "  what():  std::bad_alloc\nAborted (core dumped)",
        "Killed",
        "./run.sh: line 3:  4242 Killed                  python train.py",
        " 45%|####5     | 9/20 [00:09<00:11,  1.00it/s]Killed",
        "Process finished with exit code 137",
        "[ 812.331] Out of memory: Killed process 4242 (python)",
        "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.0",
        "slurmstepd: error: Detected 2 oom_kill events in StepId=7.batch.",
        "srun: error: n[1-2]: tasks 0-3: Out Of Memory",
        "slurmstepd: error: Job 7 exceeded memory limit (4194400 > 4194304), being killed",
        "slurmstepd: error: Exceeded step memory limit at some point.",
        "Error: cannot allocate vector of size 11.2 Gb",
        "7.batch   train   OUT_OF_ME+   0:125",
        "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.",
    ],
    "memory.shared": [
        "Worker timed out after 120 seconds. This might be caused by",
        "Bus error (core dumped)",
        "Check failed: ftruncate(fid, size) == 0 (-1 vs. 0)",
        "in rebuild_ndarray: socket.error: [Errno 111] Connection refused",
    ],
    "gpu.architecture": [
        "Check failed: err == cudaSuccess (209 vs. 0) : ErrStr:no kernel image is available"
    ],
    "gpu.driver": [
        "CUDA: CUDA driver version is insufficient for CUDA runtime version",
        "Check failed: e == cudaSuccess (101 vs. 0) : CUDA: invalid device ordinal",
        "Invalid GPU Id: 2, Valid device id should be less than device_count: 1",
        "Check failed: device_count_ > 0 (-1 vs. 0) : GPU usage requires at least 1 GPU",
    ],
    "gpu.cpu-only-build": [
        "Compile with USE_CUDA=1 to enable GPU usage",
        "_ones is not implemented for GPU.",
        "Operator _ones cannot be run; requires at least one of FCompute<xpu>, NDArrayFunction",
        "Illegal attempt to use GPU in a CPU-only build",
        "Please compile with CUDA enabled",
        "src/ndarray/ndarray.cc:700: GPU is not enable",
    ],
    "cpu.missing-instructions": [
        "Illegal instruction (core dumped)",
        "died with <Signals.SIGILL: 4>.",
        "importing it ends in an illegal instruction",
        "The job failed with exit code '132'",
        "Process finished with exit code -1073741795 (0xC000001D)",
        "zsh: illegal hardware instruction  python",
    ],
    "crash.native": [
        "Segmentation fault: 11",
        "free(): invalid next size (fast)",
        "exited with code 139",
        "returned non-zero exit status 3221225477.",
        "Process finished with exit code -1073740940 (0xC0000374)",
        "it seg-faults at once",
        "I get a Segment fault",
        "python[12]: segfault at 0 ip 00007f sp 00007f error 4",
        "Fatal Error: Floating point exception",
    ],
    "sparse.densified": [
        "split_and_load(x, ctx)\n<CSRNDArray 4x9 @cpu(0)>\n[<NDArray 2x9 @cpu(0)>, <NDArray 2x9 @cpu(0)>]"
    ],
    "memory.allocation-churn": ["Expression: @allocated(f(x)) < 1000\n Evaluated: 3000000000 < 1000"],
    "install.not-found": ["No module named 'mxnet'", "ImportError: No module named mxnet"],
    "install.distutils-missing": ["ModuleNotFoundError: No module named 'distutils'"],
    "install.numpy-incompatible": ["AttributeError: `np.PZERO` was removed in the NumPy 2.0 release."],
    "install.missing-libraries": [
        "OSError: libgomp.so.1: cannot open shared object file: No such file or directory",
        "OSError: libopenblas.so.0: 无法打开共享对象文件",
        "OSError: [WinError 126] The specified module could not be found",
        "OSError: /env/mxnet/libmxnet.so: undefined symbol: cblas_ddot",
        "OSError: dlopen(/env/mxnet/libmxnet.so, 6): Symbol not found: _clock_gettime",
    ],
    "install.wrong-platform": [
        "OSError: dlopen(libmxnet.so, 0x0006): tried: '/env/mxnet/libmxnet.so' (not a mach-o file)",
        "OSError: /env/mxnet/libmxnet.so: wrong ELF class: ELFCLASS64",
        "libmxnet.so: unknown file type, first eight bytes: 0x7F 0x45 0x4C 0x46 0x02 0x01 0x01 0x03",
        "UnsatisfiedLinkError: /env/libmxnet-scala.so: wrong ELF class: ELFCLASS64",
        "libmxnet.so: mach-o, but wrong architecture",
        "WindowsError: [Error 193] %1 is not a valid Win32 application",
        "OSError: /env/mxnet/libmxnet.so: cannot open shared object file: No such file or directory",
    ],
    "install.conflicting-packages": [
        "mxnet-cu112  1.9.1\nmxnet-mkl    1.6.0",
        "AttributeError: /env/mxnet/libmxnet.so: undefined symbol: MXGetGPUCount",
        "AttributeError: partially initialized module 'mxnet' has no attribute 'nd'",
    ],
    "install.incomplete": ["AttributeError: module 'mxnet' has no attribute 'nd'"],
}


@pytest.mark.parametrize(("cause", "message"), [(c, m) for c, messages in MESSAGES.items() for m in messages])
def test_each_message_gives_its_cause_and_its_line(explained, cause, message):
    report = explained(TRAINING + message + "\n")
    assert ids(report) == [cause] and report.exit_code() == 1
    assert report.findings[0].evidence[0].startswith("line 4") and report.findings[0].confidence


@pytest.mark.parametrize(
    "text",
    [
        features(int64=False),
        "Storage type fallback detected:\noperator = add\ninput storage types = [default, default, ]",
        "Could not load it; dlerror: libcudart.so.11.0: cannot open shared object file",
        "a skilled model; Killed 3 stale workers; job exited with code 0; exit code 1370",
        "Check failed: e == cudaSuccess (77 vs. 0)",
        '    "OOMKilled": false,',
        "mxnet-cu112    1.9.1\nnumpy    1.23.5",
        "ModuleNotFoundError: No module named 'mxnet_extras'",
        "FutureWarning: In the future `np.bool` will be defined as the corresponding NumPy scalar.",
        "B = npx.batch_norm(A, gamma, beta, mean, var)",
        "After the patch it doesn't segfault, and the illegal instruction is gone.",
        "There is no segfault, bus error or illegal instruction: it only hangs.",
        "except (ValueError, MemoryError):",
        "mxnet 1.9.1 has requirement graphviz<0.9.0, but you'll have graphviz 0.20 which is incompatible.",
        "test_segfault_handler ... ok",
        "Check failed: in_shape->size() == 2U (3 vs. 2)",
        "ConnectionResetError: [Errno 104] Connection reset by peer",
        "ImportError: /env/cv2.so: undefined symbol: PyCObject_Type",
        "ImportError: cannot import name 'imread' from 'scipy.misc'",
        "No matching distribution found for mxnet-model-server",
        "Could not fetch URL: SSLError\nNo matching distribution found for mxnet",
        "ld.so: object 'x.so' from LD_PRELOAD cannot be preloaded (wrong ELF class: ELFCLASS32): ignored.",
        "TypeError: Invalid type '<class 'list'>' for data, should be NDArray or numpy.ndarray",
        "x: (500, 20)\nInvalid type '<class 'numpy.ndarray'>' for data, should be NDArray or numpy.ndarray",
        "terminate called after throwing an instance of 'cv::Exception'\nAborted (core dumped)",
        "MXNetError: Invalid RecordIO file\nmpirun noticed that rank 1 exited on signal 9 (Killed).",
        "*** JOB 7 ON n1 CANCELLED AT 05:06:07 DUE TO TIME LIMIT ***\nsrun: error: n1: task 0: Killed",
    ],
)
def test_a_log_without_a_symptom_is_inconclusive_and_never_clear(explained, text):
    report = explained(TRAINING + text)
    assert (ids(report), report.verdict, report.exit_code()) == ([], "inconclusive", 3)


@given(st.integers(2**31, 2**40), st.sampled_from(["signed", "unsigned", "extended"]), st.booleans())
def test_the_true_size_is_recovered_however_the_cut_one_is_printed(explained, size, form, swapped):
    signed = (size + 2**31) % 2**32 - 2**31
    cut = {"signed": signed, "unsigned": size % 2**32, "extended": signed % 2**64}[form]
    if cut != size:
        first, second = (size, cut) if swapped else (cut, size)
        (finding,) = explained(f"Check failed: size == to->Size() ({first} vs. {second})").findings
        assert finding.id == "size.overflow" and f"true size is {size:,} elements" in finding.evidence[1]


@given(st.integers(0, 2**40), st.integers(1, 2**32 - 1), st.integers(0, 5))
def test_sizes_that_differ_mod_2_to_the_32_are_no_overflow(explained, size, step, wraps):
    log = f"Check failed: size == to->Size() ({size} vs. {size + step + wraps * 2**32})"
    assert ids(explained(log)) == ["shape.mismatch"]


def test_int64_that_is_off_is_the_root_cause(explained):
    report = explained(f"{WRAPPED_COPY}\n{features(int64=False)}")
    assert [(f.id, f.caused_by) for f in report.findings] == [
        ("build.int32-sizes", None),
        ("size.overflow", "build.int32-sizes"),
    ]


@pytest.mark.parametrize("error", [WRAPPED_COPY, "is larger than 2^31 elements. Please build with flag"])
def test_int64_that_is_on_is_never_to_be_turned_on(explained, error):
    report = explained(f"{error}\n{features(int64=True)}")
    assert (ids(report), int64(report)) == (["size.overflow"], True)
    assert "USE_INT64" not in str(report.findings[0].remedies)


def test_diagnose_output_fills_the_facts(explained):
    sections = "------Python Info------\nVersion  : 3.7.9\n-----Pip Info-----\nVersion : 20.1.1\n"
    sections += (
        "------MXNet Info------\nVersion  : 1.8.0\nBuild features:\n✔ CUDA\n✖ CUDA_RTC\n✔ INT64_TENSOR_SIZE"
    )
    facts = explained(sections).facts
    assert (facts["python"]["version"], facts["mxnet"]["version"]) == ("3.7.9", "1.8.0")
    assert facts["mxnet"]["features"] == {
        "INT64_TENSOR_SIZE": True,
        "CUDA": True,
        "CUDA_RTC": False,
        "MKLDNN": None,
    }


def test_two_builds_in_one_text_leave_the_flag_unknown(explained):
    assert int64(explained(f"{features(True)}\n{TRAINING * 30}{features(False)}")) is None


def test_64_ranks_give_one_finding_and_the_launchers_kill_none(explained):
    ranks = "".join(f"[1,{rank}]<stderr>:cudaMalloc failed: out of memory\n" for rank in range(64))
    (finding,) = explained(ranks + "mpirun noticed that rank 3 exited on signal 9 (Killed).").findings
    assert finding.evidence == ("line 1 (64 times, to line 64): cudaMalloc failed: out of memory",)


def test_a_crash_comes_after_the_error_that_led_to_it(explained):
    report = explained(f"{WRAPPED_COPY}\nSegmentation fault: 11\n")
    assert [(f.id, f.caused_by) for f in report.findings] == [
        ("size.overflow", None),
        ("crash.native", "size.overflow"),
    ]


def test_an_overflow_is_found_after_thousands_of_like_lines_that_are_none(explained):
    plain = "".join(f"Check failed: size == to->Size() ({n} vs. 7)\n" for n in range(8, 3000))
    report = explained(plain + "Check failed: size == to->Size() (7 vs. 4294967303)\n")
    assert ids(report) == ["shape.mismatch", "size.overflow"]


LIKE_LINES = {
    "sizes": (
        "Check failed: a.Size() == b.Size() ({} vs. 7)",
        2**32 + 7,
        ["shape.mismatch", "size.overflow"],
    ),
    "after a pair of brackets": (
        "Epoch[3] Batch [7] Shape inconsistent, Provided = [2,{}], inferred shape=(2,7)",
        2**32 + 7,
        ["shape.mismatch", "size.overflow"],
    ),
    "with an id in hexadecimal": (
        "job {0:x} Check failed: a.Size() == b.Size() ({0} vs. 7)",
        2**32 + 7,
        ["shape.mismatch", "size.overflow"],
    ),
    "shapes": (
        "Shape inconsistent, Provided = [2,{}], inferred shape=(2,7)",
        2**32 + 7,
        ["shape.mismatch", "size.overflow"],
    ),
}


@pytest.mark.parametrize("kind", LIKE_LINES)
def test_one_line_of_another_meaning_is_found_among_lines_that_are_only_counted(explained, kind):
    wording, odd, expected = LIKE_LINES[kind]
    report = explained("\n".join(wording.format(odd if n == 7000 else n + 8) for n in range(10_000)))
    assert ids(report) == expected and report.findings[1].evidence[0].startswith("line 7001:")
    assert report.findings[0].evidence[-1].endswith("up to line 10000")


def test_a_plain_mismatch_is_found_after_thousands_of_overflows(explained):
    overflows = "".join(f"Check failed: a.Size() == b.Size() ({n} vs. {n + 2**32})\n" for n in range(6000))
    report = explained(overflows + "Check failed: a.Size() == b.Size() (7 vs. 8)")
    assert ids(report) == ["size.overflow", "shape.mismatch"]


def test_a_kill_is_found_among_thousands_of_clean_exits(explained):
    lines = (f"task {n} exited with code {137 if n == 15_000 else 0}" for n in range(20_000))
    assert explained("\n".join(lines)).findings[0].evidence[0] == "line 15001: exited with code 137"


def test_a_message_is_counted_exactly_however_often_it_comes(explained):
    (finding,) = explained(f"{TRAINING}cudaMalloc failed: out of memory\n" * 3000).findings
    assert finding.evidence[0].startswith("line 4 (3,000 times, to line 12000)")


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        (
            "---System Info---\nPlatform : macOS-12\nsystem : Darwin\n---Hardware Info---\nmachine : arm64",
            "darwin arm64",
        ),
        ("OSError: libarmpl_lp64_mp.so: cannot open shared object file", "linux aarch64"),
        (r'File "C:\Python38\lib\site-packages\mxnet\base.py", line 3', "win32"),
        ("- Operating System: Windows 10", "win32"),
        ("OS: macOS 13 (M2)", "darwin arm64"),
        ("mxnet==1.9.1 (from versions: 1.6.0, 1.7.0.post1, 1.7.0.post2)", "win32"),
        (r'File "C:\env\mxnet\base.py"' + "\nlibgomp.so.1: cannot open shared object file", None),
    ],
)
def test_the_platform_is_taken_from_the_text(explained, text, platform):
    assert explained(text).facts["python"].get("platform") == platform


@pytest.mark.parametrize(
    "text",
    ["mxnet-cu112==1.8.0\nnumpy==1.19.5", "Successfully installed mxnet-1.8.0 numpy-1.19.5 six-1.16.0"],
)
def test_versions_are_taken_from_what_pip_prints(explained, text):
    facts = explained(text).facts
    assert (facts["mxnet"]["version"], facts["numpy"]["version"]) == ("1.8.0", "1.19.5")
