"""Ranks under a real Open MPI, on this machine's loopback."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from lt_doctor.cli import destinations
from lt_doctor.patient.environment import worker_environment

from .running import DOCTOR, MPI_SETTINGS, PATIENCE_SECONDS


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
def test_two_ranks_on_different_builds_write_reports_that_compare_tells_apart(cli, mxnet, pause, tmp_path):
    versions = ("1.9.1", "2.0.0b1")
    check = ("check", "--only", "argmax.precision", "--output", "reports/{host}-{rank}.json")
    first, second = (["-n", "1", *DOCTOR, *check, "--python", mxnet(version)] for version in versions)
    pause.release()
    subprocess.run(
        ["mpirun", *first, ":", *second],
        cwd=tmp_path,
        env={**os.environ, **MPI_SETTINGS, **pause.env, "SLURM_PROCID": "9", "DMLC_ROLE": "server"},
        stdin=subprocess.DEVNULL,
        timeout=PATIENCE_SECONDS,
        check=True,
    )
    names = [f"{socket.gethostname()}-{rank}.json" for rank in (0, 1)]
    assert sorted(os.listdir(tmp_path / "reports")) == names

    done = cli("compare", *names, "--format", "json", "--no-redact", cwd=tmp_path / "reports")
    differences = {item["key"]: item["groups"] for item in json.loads(done.stdout)["differences"]}
    builds = {group["value"]: group["reports"] for group in differences["facts.mxnet.version"]}
    assert (done.returncode, builds) == (1, {"1.9.1": names[:1], "2.0.0b1": names[1:]})
    assert not [key for key in differences if key.startswith(("facts.cpu", "facts.memory"))]

    workers = pause.workers().values()
    launcher = ("OMPI_", "OPAL_", "ORTE_", "PRTE_", "PMI", "SLURM_", "DMLC_")
    assert len(workers) >= 2
    assert [name for variables in workers for name in variables if name.startswith(launcher)] == []


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ("HOROVOD_RANK=3", 3),
        ("MV2_COMM_WORLD_RANK=3", 3),
        ("RANK=3", 3),
        ("HOROVOD_RANK=3 SLURM_PROCID=0 PMIX_RANK=0", 3),
        ("MV2_COMM_WORLD_RANK=3 SLURM_PROCID=0", 3),
        ("RANK=3 SLURM_PROCID=0", 3),
        ("RANK=3 LOCAL_RANK=1 OMPI_COMM_WORLD_RANK=0", 3),  # torchrun under mpirun
        ("RANK=0 OMPI_COMM_WORLD_RANK=3", 3),  # mpirun in a numbered pod
        ("RANK=chief LOCAL_RANK=0 SLURM_PROCID=3", 3),
        ("RANK=-1", 0),
    ],
)
def test_the_rank_is_that_of_the_innermost_launcher(variables, rank, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", dict(each.split("=") for each in variables.split()))
    assert destinations.prepare("--output", f"{tmp_path}/{{rank}}.json") == f"{tmp_path}/{rank}.json"
    assert worker_environment(None) == {}
