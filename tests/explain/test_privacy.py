"""A report quotes the symptom, and so needs no pattern for what stands around it."""

import json

import pytest

from lt_doctor.commands.explain import findings_in

from .test_symptoms import MESSAGES

PRIVATE = "/scratch/zq7/zq7-bucket zq7 --key zq7"


@pytest.mark.parametrize("cause", MESSAGES)
def test_nothing_around_a_message_is_quoted(cause):
    for message in MESSAGES[cause]:
        for text in (
            f"{PRIVATE} {message} {PRIVATE}",
            f"{PRIVATE}\n{message}\nzq7\n",
            message.replace("/env/", "/zq7/"),
        ):
            assert "zq7" not in str(findings_in(text))


@pytest.mark.parametrize(
    "line",
    [
        f"Incompatible attr in node {PRIVATE} at 0-th output: expected [1,2], got [1,3]",
        f"Check failed: a.shape == b.shape: {PRIVATE} (2 vs. 3)",
        f"Check failed: e == cudaSuccess {PRIVATE}: out of memory",
        f"Could not find module '{PRIVATE}\\libmxnet.dll'",
        "Library not loaded: /Volumes/zq7/libomp.dylib",
        "Invalid type '<class 'numpy.ndarray'>' for zq7, should be NDArray",
        "Library not loaded: @rpath/libomp\n  Referenced from: /Users/a/zq7.dylib",
        "/opt/lib-zq7 x.so: cannot open shared object file",
        "Check failed:\nzq7-node\n(1 vs. 4294967297)",
        "[zq7:4242] Signal: Segmentation fault (11)\n[zq7:4242] [ 0] /mnt/c/Users/zq7/libdgl.so(+0x1)[0x7f]",
        "Command '['python', '--token', 'zq7']' died with <Signals.SIGKILL: 9>.",
        "oom-kill:constraint=CONSTRAINT_MEMCG,cpuset=zq7,task_memcg=/slurm/zq7,task=zq7",
        "mxnet-1.9.1-zq7-none.whl is not a supported wheel on this platform.",
        "glibc-zq7 libcudnn.so.8: cannot open shared object file",
        "srun: error: zq7: task 3: Out Of Memory",
        f"run.sh: line 1: 77 Killed      python {PRIVATE}",
        f"Segmentation fault: 11\n[bt] (0) {PRIVATE}/libdgl.so(+0x10) [0x7f]",
    ],
)
def test_nothing_within_a_message_is_quoted_but_its_own_words(line):
    findings = findings_in(line)
    assert findings and "zq7" not in str(findings)


def test_no_redact_gives_the_whole_line(cli):
    line = f"[1,0]<stderr>: {PRIVATE}: cudaMalloc failed: out of memory in {PRIVATE}"
    report = json.loads(cli("explain", "--no-redact", "--format=json", input=line).stdout)
    assert report["findings"][0]["evidence"] == [f"line 1: {line}"]
