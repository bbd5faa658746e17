import json
import shutil
import struct
import zipfile
from pathlib import Path

import jsonschema
import pytest

from lt_doctor.commands.replay import members

from ..run.conftest import SCHEMA, job, run, script, surroundings  # noqa: F401

HERE = Path(__file__).parent
# The step of jobs/mixed.py, as format 1 was first written, on MXNet 1.9.1. Never write it anew.
FORMAT_1 = HERE / "format1.npz"


class Edited:
    """A recording, taken apart."""

    def __init__(self, path=FORMAT_1):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.description = json.loads(self.members.pop("description.npy").partition(b"\n")[2])

    def call(self, operator):
        return next(each for each in self.description["calls"] if each["operator"] == operator)

    def scale(self, number, factor):
        header, newline, data = self.members[f"{number}.npy"].partition(b"\n")
        values = [factor * each for (each,) in struct.iter_unpack("<f", data)]
        self.members[f"{number}.npy"] = header + newline + struct.pack(f"<{len(values)}f", *values)

    def save(self, path="edited.npz", compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, data in self.members.items():
                archive.writestr(name, data)
        members.add_description(path, self.description)
        return path


class Replayed:
    def __init__(self, done):
        assert done.stdout, done.stderr
        self.status, self.report = done.returncode, json.loads(done.stdout)
        jsonschema.validate(self.report, SCHEMA)
        self.findings, self.notes = self.report["findings"], " ".join(self.report["notes"])
        self.names = [f"{each['id']}:{each['subject']}" for each in self.findings]
        self.step = self.report["workload"]["replay"]

    def assert_the_same(self):
        assert (self.status, self.findings, self.notes) == (0, [], "")
        assert self.step["compared"].endswith("run whole, the step is the same too")


@pytest.fixture
def replay(cli, mxnet):
    def replayed(path, version, *options):
        return Replayed(cli("replay", path, "--python", mxnet(version), "--format", "json", *options))

    return replayed


@pytest.fixture
def record(run, mxnet):  # noqa: F811
    """record("1.9.1", "module.py") runs one of jobs/, and saves step.npz."""

    def recorded(version, name, *arguments, options=()):
        shutil.copy(HERE / "jobs" / name, "train.py")
        return run("--record", "step.npz", *options, "--", mxnet(version), "train.py", *arguments)

    return recorded
