"""The errors of MXNet's own source: files, dtypes, indices, autograd, the KVStore and CUDA's libraries."""

import json
import subprocess
from pathlib import Path

import pytest

from lt_doctor.commands.explain import findings_in

from ..marks import slow

# What each mistake of mistakes.py must be called, and words of its summary or its cures.
OF_MISTAKES = {
    "half a parameter file": ("file.damaged", "cut short"),
    "an empty parameter file": ("file.damaged", "is empty"),
    "a web page for parameters": ("file.damaged", "web page"),
    "half a symbol file": ("file.damaged", "symbol file"),
    "an empty symbol file": ("file.damaged", "symbol file"),
    "a text for records": ("file.damaged", "record file"),
    "half a record": ("file.damaged", "record file"),
    "a text for an image": ("file.damaged", "image"),
    "an empty image": ("file.damaged", "image"),
    "no parameter file": ("file.inaccessible", "path"),
    "no image file": ("file.inaccessible", "path"),
    "no CSV file": ("file.inaccessible", "path"),
    "a short row": ("shape.mismatch", "CSV"),
    "an id past the end": ("value.index", "largest index"),
    "an index past the end": ("value.index", "largest index"),
    "an unsorted CSR array": ("value.index", "Sort"),
    "two dtypes": ("call.unsupported", "astype"),
    "two dtypes in a layer": ("call.unsupported", "astype"),
    "float16 in a product": ("call.unsupported", "float16"),
    "integers in a product": ("call.unsupported", "astype"),
    "no recording": ("call.unsupported", "autograd.record"),
    "a second backward": ("call.unsupported", "retain_graph"),
    "an update in place": ("call.unsupported", "x = x + y"),
    "an unused variable": ("call.unsupported", "does not depend on"),
    "a key made twice": ("call.unsupported", "twice"),
    "an unknown key": ("call.unsupported", "kv.init"),
    "mixed keys": ("call.unsupported", "one type"),
    "no NCCL": ("call.unsupported", "without NCCL"),
    "other shape semantics": ("call.unsupported", "np_shape"),
    "two unknown lengths": ("shape.mismatch", "at most one -1"),
    "a larger reshape": ("shape.mismatch", "as many elements"),
    "an unknown input": ("call.unsupported", "list_arguments"),
    "a bad attribute": ("call.unsupported", "argument"),
}


def advice(finding):
    return " ".join([finding.summary, *(remedy.text for remedy in finding.remedies)])


@pytest.mark.parametrize(
    ("version", "allowed"), [("1.9.1", set()), slow("2.0.0b1", {"other shape semantics"})]
)
def test_each_mistake_on_a_real_wheel_gets_one_finding_and_its_cure(mxnet, tmp_path, version, allowed):
    script = Path(__file__).with_name("mistakes.py")
    ran = subprocess.run([mxnet(version), script], cwd=tmp_path, capture_output=True, check=True)
    errors = json.loads(ran.stdout.splitlines()[-1])
    assert OF_MISTAKES.keys() - errors.keys() == allowed
    for name, traceback in errors.items():
        cause, words = OF_MISTAKES[name]
        findings = findings_in(traceback)
        assert [(each.id, words in advice(each)) for each in findings] == [(cause, True)], name
        assert "absent" not in str(findings), name


@pytest.mark.parametrize(
    ("message", "cause", "words"),
    [
        ("unknown type for MKLDNN :2", "call.unsupported", "does not take float16"),
        ("unknown type for oneDNN :1", "call.unsupported", "does not take float64"),
        ("Check failed: inputs[i]->ctx() == default_ctx (gpu(1) vs. cpu(0))", "call.unsupported", "devices"),
        ("Check failed: i >= 0 && i < ndim(): index = 2 must be in range [0, 2)", "shape.mismatch", "axes"),
        ("recordio.py, in seek\n  pos = c_size_t(self.idx[idx])\nKeyError: 'zq7'", "file.damaged", ".idx"),
        ("Check failed: b < len (9 vs. 4) : slicing with begin[0]=9 exceeds limit", "value.index", "slice"),
        ("Check failed: it != node2index_.end()", "call.unsupported", "MXNET_USE_FUSION"),
        ("unknown type for MKLDNN", "call.unsupported", "does not take this dtype"),
        (
            "Check failed: is_valid: SparseEmbedding input contains data out of bound",
            "value.index",
            "input_dim",
        ),
        (
            "Check failed: ch == '{' (60 vs. {) : Error at Line 0, around ^`zq7`, Expect '{' but get '<'",
            "file.damaged",
            "json",
        ),
        ("Failed to open archive zq7.params: failed finding central directory", "file.damaged", "cut short"),
        ("Failed to open archive zq7.params: file open failed", "file.inaccessible", "path"),
        ('Check failed: allow_null  LocalFileSystem: fail to open "zq7"', "file.inaccessible", "path"),
        ("Please compile with DMLC_USE_S3=1 to use S3", "file.inaccessible", "local disk"),
        (
            "CachedOp requires all inputs to live on the same context. But zq7 is on cpu(0)",
            "call.unsupported",
            "as_in_context",
        ),
        ('Check  notnull: Environment::Get()->find("DMLC_ROLE")', "call.unsupported", "launch.py"),
        ("Check failed: (my_node_.port) != (-1) bind failed", "call.unsupported", "earlier run"),
        (
            "Check failed: pskv.size == pskv_size (8 vs. 4) : The value size cannot be changed",
            "shape.mismatch",
            "every worker",
        ),
        (
            "Check failed: a.size == b (8 vs. 4) : Mixed key types are not allowed",
            "call.unsupported",
            "one type",
        ),
        ("MXNET_GPU_MEM_POOL_PAGE_SIZE must be a power of 2. Got: 3000.", "call.unsupported", "pool"),
        ("Library version (7) does not match MXNet version (11)", "install.version-mismatch", "lib_api.h"),
        (
            'Check failed: g.GetAttr<size_t>("dtype_num_unknown_nodes") == 0U (2 vs. 0)',
            "call.unsupported",
            "dtype",
        ),
        (
            'Check failed: g.GetAttr<size_t>("storage_type_num_unknown_nodes") == 0U (2 vs. 0)',
            "call.unsupported",
            "sparse",
        ),
    ],
)
def test_a_message_that_no_wheel_here_prints_gets_its_cure(message, cause, words):
    (finding,) = findings_in(f"MXNetError: {message}")
    assert finding.id == cause and words in advice(finding) and "zq7" not in str(finding)


@pytest.mark.parametrize(
    "text",
    [
        "IndexError: index 7 is out of bounds for axis 0 with size 3",
        "UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff in position 0",
        "FileNotFoundError: [Errno 2] No such file or directory: 'a.params'",
        "Check failed: Read(&n, sizeof(n)) == sizeof(size_t) (0 vs. 8)",
        "OSError: bind failed",
        "cuDNN lib mismatch: linked-against version 8100 != compiled-against version 8004.",
        "status = CUDNN_STATUS_SUCCESS",
    ],
)
def test_like_words_of_another_origin_are_no_finding(text):
    assert findings_in(text) == ()


def test_two_messages_of_one_cause_keep_both_cures():
    (finding,) = findings_in("MXNetError: duplicate init of key 3\nMXNetError: unknown type for MKLDNN :2")
    assert "kv.init" in advice(finding) and "float16" in advice(finding)


@pytest.mark.parametrize(
    ("message", "cause", "words"),
    [
        (
            "e == CUDNN_STATUS_SUCCESS (8 vs. 0) : cuDNN: CUDNN_STATUS_EXECUTION_FAILED",
            "gpu.architecture",
            "may be full",
        ),
        ("e == CUDNN_STATUS_SUCCESS (4 vs. 0) : cuDNN: CUDNN_STATUS_INTERNAL_ERROR", "memory.gpu", "driver"),
        (
            "e == CUDNN_STATUS_SUCCESS (3 vs. 0) : cuDNN: CUDNN_STATUS_BAD_PARAM",
            "call.unsupported",
            "empty batch",
        ),
        (
            "e == CUDNN_STATUS_SUCCESS (2 vs. 0) : cuDNN: CUDNN_STATUS_ALLOC_FAILED",
            "memory.gpu",
            "smaller batch",
        ),
        ("e == CUDNN_STATUS_SUCCESS (14 vs. 0)", "install.version-mismatch", "one cuDNN"),
        ("err == CUBLAS_STATUS_SUCCESS (13 vs. 0) : Cublas: Sgemm fail", "gpu.architecture", "NaiveEngine"),
        ("err == CUSOLVER_STATUS_SUCCESS (7 vs. 0) : Create cusolver handle failed", "memory.gpu", "forked"),
    ],
)
def test_a_status_of_a_cuda_library_is_one_finding_and_never_certain(message, cause, words):
    (finding,) = findings_in(f"MXNetError: Check failed: {message}\nAborted (core dumped)")
    assert finding.id == cause and finding.confidence != "certain" and words in advice(finding)


def test_the_rest_of_the_log_bears_on_a_status():
    failed = "MXNetError: cuDNN: CUDNN_STATUS_EXECUTION_FAILED"
    assert [each.id for each in findings_in(f"cudaMalloc failed: out of memory\n{failed}")] == ["memory.gpu"]
    (finding,) = findings_in(
        f"cuDNN lib mismatch: linked-against version 8100 != compiled-against version 7605\n{failed}"
    )
    assert "7605" in finding.evidence[-1]
    (finding,) = findings_in("shape (64, 64, 1024, 1024)\nMXNetError: cuDNN: CUDNN_STATUS_NOT_SUPPORTED")
    assert (finding.id, finding.confidence) == ("gpu.launch-limit", "possible")


@pytest.mark.parametrize(
    ("text", "confidence"),
    [
        ("MXNetError: Check failed: fi->Read(data): Invalid NDArray file format", "certain"),
        ("Could it be an Invalid NDArray file format or so?", "likely"),
        (
            "Invalid NDArray file format\n\nsrc/ndarray/ndarray.cc:1851: Invalid NDArray file format",
            "certain",
        ),
        ("larger than 2^31 elements", "likely"),
        ("Check failed: size == to->Size() (6 vs. 4) : copying size mismatch", "certain"),
        ("Check failed: param.kernel.ndim() == 2 (3 vs. 2) : some words that nobody knows", "likely"),
    ],
)
def test_a_fragment_alone_is_never_certain(text, confidence):
    assert [each.confidence for each in findings_in(text)] == [confidence]


@pytest.mark.parametrize("code", ["import mxnet as mx\nmx.nd", "from mxnet import nd", "import mxnet.gluon"])
def test_a_script_named_mxnet_py_is_told_to_change_its_name(mxnet, tmp_path, code):
    (tmp_path / "mxnet.py").write_text(code)
    ran = subprocess.run([mxnet("1.9.1"), "mxnet.py"], cwd=tmp_path, capture_output=True, text=True)
    (finding,) = findings_in(ran.stderr)
    assert finding.summary == "A local mxnet.py hides the MXNet package" and "Rename" in advice(finding)


@pytest.mark.parametrize(
    ("path", "error", "cause"),
    [
        (
            "/a/mxnet.py",
            "AttributeError: 'module' object has no attribute 'cpu'",
            "install.conflicting-packages",
        ),
        ("mxnet.py", "AttributeError: module 'mxnet' has no attribute 'cpu'", "install.conflicting-packages"),
        ("/a/try_mxnet.py", "AttributeError: module 'mxnet' has no attribute 'cpu'", "install.incomplete"),
        (
            "/site-packages/kit/mxnet.py",
            "AttributeError: module 'mxnet' has no attribute 'mod'",
            "install.version-mismatch",
        ),
    ],
)
def test_only_a_local_mxnet_py_is_blamed_in_an_older_pythons_traceback(path, error, cause):
    text = f'File "a.py", line 1\n  import mxnet\nFile "{path}", line 2\n  run()\n{error}'
    assert [each.id for each in findings_in(text)] == [cause]


def test_advice_names_the_python_of_an_install_that_is_known():
    facts = json.loads((Path(__file__).parents[1] / "saved" / "format1.json").read_text())["facts"]
    (finding,) = findings_in("MXNetError: larger than 2^31 elements", facts=facts)
    commands = [command for remedy in finding.remedies for command in remedy.commands]
    of_python = [command for command in commands if "pip" in command or "lt-doctor" in command]
    assert len(of_python) > 1 and all(facts["python"]["executable"] in command for command in of_python)
