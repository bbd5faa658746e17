"""A job is stopped before a faulty call, or warned of it."""

import pytest

from ..marks import slow

# MXNet 2 has this cure on by default.
UNSAFE_SUMS = {"MXNET_SAFE_ACCUMULATION": "0"}


def test_a_job_is_stopped_before_the_call_with_its_line_the_evidence_and_a_cure(job):
    code = """
        x = nd.ones((8, 32000), dtype="float16")
        try:
            y = nd.softmax(x)
            print("made")
        except Exception:
            print("caught")
        finally:
            print("cleaned up")
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "cleaned up\n", ["precision.accumulation"])
    assert ran.blames("precision.accumulation", "nd.softmax")
    assert "% off" in ran.said("precision.accumulation")
    assert any(each["verified"] and each["code"] for each in ran.report["findings"][0]["remedies"])
    assert "softmax" not in [call["operator"] for call in ran.job["last_calls"]]


@pytest.mark.parametrize("version", [slow("1.5.1.post0"), "1.9.1", "2.0.0b1"])
def test_every_way_to_make_a_call_is_seen_and_warned_of_once(job, version):
    code = """
        x, version = nd.ones((8, 32000), dtype="float16"), mx.__version__
        data = mx.sym.var("data", dtype="float16")
        block = gluon.SymbolBlock(mx.sym.softmax(data), data)
        block.hybridize()
        if version < "2":
            module = mx.mod.Module(mx.sym.softmax(data), label_names=None)
            module.bind([mx.io.DataDesc("data", x.shape, numpy.float16)], for_training=False)
            module.init_params()
        for _ in range(3):
            nd.softmax(x)
            block(x if version < "2" else x.as_np_ndarray())
            if version > "1.6":
                mx.npx.softmax(x.as_np_ndarray())
            if version < "2":
                module.forward(mx.io.DataBatch([x]))
        nd.waitall()
        print("went on")
    """
    ran = job(version, code, "--on-error", "warn", env=UNSAFE_SUMS if version == "2.0.0b1" else None)
    assert (ran.status, ran.stdout, ran.ids) == (0, "went on\n", ["precision.accumulation"])
    ways = ["nd.softmax", " block(x"]
    ways += ["npx.softmax"] * (version != "1.5.1.post0") + ["module.forward"] * (version != "2.0.0b1")
    assert [way for way in ways if not ran.blames("precision.accumulation", way)] == []
    assert ran.stderr.count("[precision.accumulation]") == 1


@pytest.mark.slow
def test_a_call_with_no_gradient_is_a_fault_only_once_it_is_differentiated(job):
    code = """
        x = nd.ones((4, 6))
        x.attach_grad()
        with autograd.record():
            harmless, mixed = (x * x).sum(), nd.shuffle(x).sum()
        harmless.backward()
        print("went on")
        mixed.backward()
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "went on\n", ["call.unsupported"])
    assert ran.blames("call.unsupported", "nd.shuffle")
    assert "MXNetError" in ran.job["ending"]


def test_what_only_a_live_job_shows(job):
    code = """
        nd.array(numpy.array([2**24, 2**30]))
        nd.array(numpy.array([2**24 + 1]), dtype="int64")
        ids = nd.array(numpy.array([5, 2**24 + 3]))
        nd.zeros(1)[:] = numpy.array([2**24 + 1])
        table = nd.sparse.csr_matrix(([1.0], [0], [0] + [1] * 3000), shape=(3000, 3000))
        nd.sum(table, axis=1)
        nd.sum(table).wait_to_read()
        try:
            nd.array(numpy.broadcast_to(numpy.float32(1), (2**16, 2**16)))
        except Exception:
            print("refused")
    """
    ran = job("1.9.1", code, "--on-error", "warn", "--fail-on", "warning")
    assert (ran.status, ran.stdout) == (1, "refused\n")
    assert sorted(ran.ids) == ["build.int32-sizes", "precision.index", "sparse.densified"]
    assert f"{ran.line('ids =')}: 16,777,219 becomes 16,777,220" in ran.said("precision.index")
    assert ran.blames("precision.index", "[:]")
    assert f"{ran.line('nd.sum(table).')}: csr (3,000, 3,000)" in ran.said("sparse.densified")
    assert ran.blames("build.int32-sizes", "broadcast_to")


def test_a_fault_in_a_data_loader_worker_ends_the_whole_job(job):
    code = """
        def load(index):
            return nd.argmax(nd.ones((1, 4096), dtype="float16"), axis=1)
        data = gluon.data.SimpleDataset([0, 1]).transform(load)
        for batch in gluon.data.DataLoader(data, 1, num_workers=1):
            print("trained")
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "", ["precision.index"])
    assert ran.line("return nd.argmax") in ran.job["ending"]


def test_a_fork_after_the_gpu_was_used(job):
    """There is no GPU, so the library is made to say that each array is on one."""
    code = """
        def on_a_gpu(handle, kind, index):
            kind._obj.value = 2
        library = mx.base._LIB
        real, library.MXNDArrayGetContext = library.MXNDArrayGetContext, on_a_gpu
        x = nd.ones(3)
        library.MXNDArrayGetContext = real
        if os.fork() == 0:
            try:
                x + 1
            finally:
                os._exit(0)
        os.wait()
    """
    ran = job("1.9.1", code, "--on-error", "warn")
    assert ran.ids == ["gpu.fork"] and ran.finding("gpu.fork")["severity"] == "error"
    assert f"{ran.line('os.fork')}: " in ran.stderr and ran.blames("gpu.fork", "x + 1")


def test_a_call_that_does_not_fit_is_left_unjudged_and_made(job):
    code = "print(nd.sort(nd.ones((1000, 3000), dtype='float16'), axis=None).shape)"
    ran = job("1.9.1", code, "--max-memory", "64M")
    assert (ran.status, ran.stdout, ran.ids, ran.report["complete"]) == (0, "(3000000,)\n", [], False)
    assert ran.report["workload"]["calls"]["unjudged"] and ran.line("nd.sort") in ran.notes
