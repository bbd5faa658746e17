import pytest

from lt_doctor.engine import plan
from lt_doctor.engine.options import Policy, RunOptions
from lt_doctor.engine.session import Session
from lt_doctor.engine.trial import Trial
from lt_doctor.patient.locate import Patient

from ..cli.running import with_startup_code

# Every Python that the test starts runs this first: the real operator, except on arrays past the control's.
FAULT = """
import ctypes, os, time, numpy, mxnet as mx
from mxnet import nd
kept, real = [], {target}

def faulty(*a, **k):
    sizes = [numpy.prod(getattr(x, "shape", x if isinstance(x, tuple) else 0)) for x in (*a, *k.values())]
    if max(sizes) <= {above}:
        return real(*a, **k)
    return {fault}

{target} = faulty
"""


@pytest.fixture
def put_fault(tmp_path, monkeypatch):
    def put(target, fault, above=2**20):
        code = FAULT.format(target=target, fault=fault, above=above)
        monkeypatch.setenv("PYTHONPATH", with_startup_code(tmp_path, code)["PYTHONPATH"])

    return put


@pytest.fixture(scope="session")
def probe(mxnet):
    def run(version, probe_id, size=None, cures=False, **options):
        session, chosen = Session(Patient(mxnet(version)), RunOptions(**options)), plan.find(probe_id)
        session.run([Trial(chosen, size or chosen.size)], Policy(cures="all" if cures else "none"))
        return session.measured[0].result

    return run
