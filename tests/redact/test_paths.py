"""Users' folders on the file systems of clusters."""

import pytest

from lt_doctor.redact.redactor import Identity

from .test_redact import hidden, quoting


@pytest.mark.parametrize("name", ["asmith", "bob", "a.smith", "ab1234"])
@pytest.mark.parametrize(
    "line",
    [
        'File "/scratch/{}/job/train.py", line 3',
        "cannot write to /scratch/{}.",
        "/scratch/{}/work/run7",
        "/scratch2/users/{}",
        "/local_scratch/{}/x",
        "/gpfs/home/{}/venv/lib/libmxnet.so(+0x2b11)",
        "/gpfs/fs1/{}/x",
        "/lustre/{}/x",
        "/lustre/orion/bio12/scratch/{}/x",
        "/lustre/projects/bio12/{}/x",
        "/mnt/lustre/{}/x",
        "/mnt/home/{}",
        "/work/{}/x",
        "/work2/01234/{}/x",
        "/pscratch/sd/a/{}/x",
        "/global/homes/a/{}/x",
        "/data/users/{}/x",
        "/afs/site/user/a/{}/x",
        "PATH=/usr/bin:/u/{}/bin",
        "-L/scratch/{}/lib",
        "file:///scratch/{}/x",
    ],
)
def test_a_strangers_folder_is_hidden(line, name):
    assert hidden(line.format(name)) == hidden(line.format("<user>")) == line.format("<user>")


@pytest.mark.parametrize(
    "line",
    [
        "/work/mxnet/src/ndarray/ndarray.cc:1285",
        "/scratch/datasets/faces/train.rec and /scratch/train.py",
        "/scratch/12345/tmp/x",
        "/lustre/software/gcc/9",
        "/opt/site/users/views",
        "/srv/env/lib/python3.8/site-packages/users/forms",
        "https://github.com/users/apache/projects",
        "docs/scratch/notes and read/work/write",
    ],
)
def test_a_path_that_names_nobody_is_left_alone(line):
    assert hidden(line) == line


def test_a_name_from_a_path_is_hidden_where_it_stands_alone():
    evidence = quoting("/scratch/asmith/x", "job of asmith").findings[0].evidence
    assert evidence[1] == "job of <user>"


def test_ones_own_name_is_hidden_as_any_folder_even_if_it_is_a_plain_word():
    assert hidden("mark /big/disk/mark", Identity(login="mark")) == "mark /big/disk/<user>"
