import contextlib
import functools

import pytest

from lt_doctor.commands.preflight import typed_call
from lt_doctor.engine.calls import measure
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.session import Session
from lt_doctor.patient.locate import Patient


@pytest.fixture(scope="module")
def session(mxnet):
    """session("1.9.1") is one for the whole file, so that its calls share a worker."""
    with contextlib.ExitStack() as stack:

        @functools.lru_cache(maxsize=None)
        def of(version):
            found = Session(Patient(mxnet(version)), RunOptions())
            stack.enter_context(found.steps())
            found.examine()
            return found

        yield of


def completed(session, text):
    """`softmax(axis=1) 8x10:float16 train`, with the parameters that it leaves out."""
    call, *inputs = text.replace(", ", ",").split()
    typed = typed_call.parse(call, [each for each in inputs if each != "train"], "train" in inputs)
    return session.pool.ask("rehearsal.requests.completed", {"call": typed}).value


@pytest.fixture
def rehearse(session):
    def run(version, text, cures=False):
        return measure(session(version), completed(session(version), text), cures=cures, whole=True)

    return run
