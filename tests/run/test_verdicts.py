"""A verdict is neither false nor lost, and quotes nothing private."""

import json
import subprocess

import pytest

from lt_doctor.worker.mxnet.watch.sites import Sites

HALF_DOT = "nd.dot(x.astype('float16'), x.astype('float16')).asnumpy()"


def test_an_error_that_the_job_catches_is_a_warning_with_its_line(job):
    code = f"""
        x = nd.ones((4, 4))
        try:
            {HALF_DOT}
        except mx.MXNetError:
            print("fell back")
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.report["verdict"]) == (0, "fell back\n", "warnings")
    assert ran.blames("call.unsupported", "nd.dot")


def test_an_error_that_kills_the_job_keeps_its_cure_however_many_calls_lie_between(job):
    code = """
        x = nd.ones((4, 4), dtype="float16")
        y = nd.dot(x, x)
        for _ in range(100):
            x + 1
        y.asnumpy()
    """
    ran = job("1.9.1", code)
    finding = ran.finding("call.unsupported")
    assert (ran.status, ran.job["stopped"], finding["severity"]) == (1, False, "error")
    assert ran.blames("call.unsupported", "nd.dot") and finding["remedies"][0]["verified"]


def test_an_error_that_was_caught_is_not_blamed_for_a_later_death(job):
    code = f"""
        x = nd.ones((4, 4))
        try:
            {HALF_DOT}
        except mx.MXNetError:
            pass
        nd.dot(x, nd.ones((5, 5)))
    """
    assert job("1.9.1", code).finding("call.unsupported")["severity"] == "warning"


def test_a_graph_that_raises_is_not_stopped_for_numbers_that_it_never_gives(job):
    code = """
        data = mx.sym.var("data", dtype="float16")
        chances = mx.sym.softmax(data)
        block = gluon.SymbolBlock(mx.sym.dot(chances, chances, transpose_b=True), data)
        try:
            block(nd.ones((8, 32000), dtype="float16")).asnumpy()
        except mx.MXNetError:
            print("fell back")
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids, ran.report["complete"]) == (
        0,
        "fell back\n",
        ["call.unsupported"],
        True,
    )


def test_a_graph_whose_inside_would_overflow_unrefused_is_stopped(job):
    code = """
        data = mx.sym.var("data")
        block = gluon.SymbolBlock(mx.sym.broadcast_add(data, data.transpose()).sum(), data)
        block(nd.ones((2**16, 1))).asnumpy()
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.job["stopped"], ran.ids) == (1, True, ["build.int32-sizes"])
    assert ran.blames("build.int32-sizes", "block(nd") and ran.report["verdict"] == "errors"


@pytest.mark.slow
def test_a_dense_copy_that_fits_is_a_warning(job):
    code = """
        table = nd.sparse.csr_matrix(([1.0], [0], [0] + [1] * 17000), shape=(17000, 17000))
        print(nd.max(table).asscalar())
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.finding("sparse.densified")["severity"]) == (0, "1.0\n", "warning")


@pytest.mark.parametrize("hybrid", [False, True])
def test_rounded_integers_are_a_warning_until_they_are_used_as_indices(job, hybrid):
    code = f"""
        table = gluon.nn.Embedding(5000, 2)
        table.initialize()
        table.hybridize({hybrid})
        sound = nd.array(numpy.array([4097, 7]), dtype="float16")
        table(nd.array([4096, 4099], dtype="int32"))
        print("went on")
        table(sound.astype("int32"))
        print("looked up")
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.finding("precision.index")["severity"]) == (1, "went on\n", "error")
    assert ran.blames("precision.index", "sound =") and ran.blames("precision.index", "sound.astype")


@pytest.mark.parametrize("change", ["os.environ.__setitem__", "os.putenv", "mx.util.setenv"])
def test_a_setting_that_changes_between_two_calls_of_a_line_is_noticed(job, change):
    code = f"""
        x = nd.ones((8, 32000), dtype="float16")
        for value in "10":
            {change}("MXNET_SAFE_ACCUMULATION", value)
            nd.softmax(x).wait_to_read()
            print(value)
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "1\n", ["precision.accumulation"])


def test_a_python_that_loads_mxnet_unseen_leaves_the_report_incomplete(run, script, mxnet):
    command = f"{mxnet('1.9.1')} {script('from mxnet import nd; nd.ones(2)')}"
    ran = run("--", "sh", "-c", f"{command}; export PYTHONPATH=.; {command}")
    assert ran.report["verdict"] == "inconclusive" and "loaded MXNet and went unseen" in ran.notes


def test_an_exception_from_a_librarys_signal_handler_reaches_the_job_and_the_guard_goes_on(job, tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/alarm.py").write_text("def ring(*_):\n    raise TimeoutError\n")
    code = """
        import signal, sys
        sys.path.append(os.path.abspath("site-packages"))
        import alarm
        signal.signal(signal.SIGALRM, alarm.ring)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            for length in range(2, 10**6):
                nd.sort(nd.ones((3, length)))
        except TimeoutError:
            print("timed out")
        nd.softmax(nd.ones((8, 32000), dtype="float16"))
    """
    ran = job("1.9.1", code)
    assert (ran.status, ran.stdout, ran.ids) == (1, "timed out\n", ["precision.accumulation"])


def test_on_mxnet_2_a_function_that_crashes_is_stopped_and_exported_names_are_the_jobs_own(job, mxnet):
    code = """
        net = gluon.nn.Dense(2)
        net.initialize()
        net.hybridize()
        net(mx.np.ones((1, 3)) + 1)
        print(net.export(None)[0].get_internals().list_outputs(), flush=True)
        mx.np.linalg.pinv(mx.np.ones((3, 3))).asnumpy()
    """
    ran = job("2.0.0b1", code)
    alone = subprocess.run([mxnet("2.0.0b1"), "train.py"], capture_output=True, text=True)
    assert (ran.status, ran.job["stopped"]) == (1, True) and ran.blames("call.unsupported", "pinv")
    assert "node_" in ran.stdout and alone.stdout.startswith(ran.stdout) and alone.returncode


def test_a_build_with_cython_modules_is_told_its_cure(run, script, mxnet):
    """No wheel has them, so the class is made to look as it does there."""
    script("""
        import sys
        class Compiled:
            def find_spec(self, name, *_):
                if name == "mxnet.gluon":
                    sys.modules["mxnet"].ndarray.CachedOp.__module__ = "mxnet._cy3.ndarray"
        sys.meta_path.insert(0, Compiled())
        from mxnet import nd
        print(nd.ones(1).asscalar())
    """)
    ran = run("--", mxnet("1.9.1"), "train.py")
    assert (ran.status, ran.stdout, ran.report["complete"]) == (0, "1.0\n", False)
    assert "MXNET_ENABLE_CYTHON=0" in ran.stderr and "MXNET_ENABLE_CYTHON=0" in ran.notes


@pytest.mark.parametrize("options", [(), ("--no-redact",)])
def test_the_text_of_the_jobs_own_exception_is_quoted_only_on_request(job, options):
    code = (
        "class Refused(Exception): pass\nnd.ones(1)\nraise Refused('curl -u me:sesame\\nValueError: mango')"
    )
    ran = job("1.9.1", code, *options)
    assert ran.job["ending"] == "exited with status 1, after Refused"
    assert ["sesame" in json.dumps(ran.report), "mango" in json.dumps(ran.report)] == [bool(options)] * 2


def test_a_job_with_very_many_calls_warms_up_and_one_with_ever_new_calls_stays_flat():
    sites, misses = Sites(), []
    for _ in range(4):
        missed = [key for key in range(40_000) if key not in sites and not sites.add(key, None)]
        misses.append(len(missed))
    assert misses[0] == 40_000 and misses[2:] == [0, 0]
    sites = Sites()
    for key in range(100_000):
        sites.add(key, None)
    assert len(sites) == 16_384
