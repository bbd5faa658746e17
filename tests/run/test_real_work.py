"""The guard leaves real work as it is, and calls it clear."""

import pytest

from benchmarks.real_work.comparing import JOBS, compare

QUICK = {"layers-1.9.1", "losses-2.0.0b1", "optimizers-1.9.1"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in JOBS]
)
def test_a_guarded_job_has_its_own_results_and_a_clear_verdict(name):
    bare, guarded, report = compare(JOBS[name])
    assert guarded.status == 0, guarded.stderr
    assert guarded.results == bare.results
    assert report["verdict"] == "clear", (report["findings"], report["notes"])


def test_selu_is_reported_because_its_gradient_is_wrong(job):
    code = """
        x = nd.array([-5.0, -3.0, -1.0] * 32)
        x.attach_grad()
        with autograd.record():
            y = gluon.nn.SELU()(x)
        y.backward()
        print(x.grad[0].asscalar())
    """
    ran = job("1.9.1", code, "--on-error", "warn")
    assert float(ran.stdout) < 0  # SELU rises everywhere, so its true gradient is never negative
    (finding,) = ran.report["findings"]
    assert ran.blames(finding["id"], "gluon.nn.SELU()")
