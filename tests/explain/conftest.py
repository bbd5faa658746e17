import pytest

from lt_doctor.commands.explain import explain


@pytest.fixture(scope="session")
def explained(tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "train.log"

    def run(log, **options):
        path.write_bytes(log.encode() if isinstance(log, str) else log)
        return explain(str(path), **options)

    return run
