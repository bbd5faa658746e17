"""Archives: which are sparse, and those of very many arrays."""

import io
import json
import subprocess
import zipfile

import pytest

from lt_doctor.commands.preflight import copies, data_files
from lt_doctor.errors import InputError
from lt_doctor.render import workload

FORMATS = ("csr", "csc", "coo", "bsr", "dia")


def array(*shape):
    """The bytes of a float32 .npy file."""
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode()
    values = bytes(4 * shape[0] * shape[-1])
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + values


def archive(path, arrays):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for position, content in enumerate(arrays):
            zipped.writestr(f"arr_{position}.npy", content)
    path.write_bytes(buffer.getvalue())
    return path


@pytest.fixture(scope="module")
def saved(mxnet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    code = f"""if True:
        import numpy, scipy.sparse
        for layout in {FORMATS}:
            scipy.sparse.save_npz(layout, scipy.sparse.eye(100_000, format=layout))
        for name, layout in dict(raw="raw", word="csr", number=1, words=["csr", "csr"]).items():
            numpy.savez(name, format=layout, shape=[100_000, 100_000], data=numpy.zeros(10))
        numpy.savez("labelled", **numpy.load("csr.npz"), labels=numpy.zeros(100_000, "int32"))
    """
    subprocess.run([mxnet("1.9.1"), "-c", code], cwd=folder, check=True)

    def read(name):
        return [(each.shape, each.storage) for each in data_files.read_headers(folder / f"{name}.npz")]

    return read


@pytest.mark.parametrize("layout", FORMATS)
def test_what_scipy_writes_is_sparse(saved, layout):
    assert saved(layout) == [((100_000, 100_000), "csr")]


@pytest.mark.parametrize("name", ["raw", "word", "number", "words"])
def test_members_that_only_have_scipys_names_are_dense(saved, name):
    assert saved(name)[-2:] == [((2,), "default"), ((10,), "default")]


def test_an_array_beside_a_sparse_one_is_kept(saved):
    assert saved("labelled") == [((100_000, 100_000), "csr"), ((100_000,), "default")]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return archive(tmp_path_factory.mktemp("many") / "many.npz", [array(3, 4)] * 100_000)


def test_100_000_like_arrays_are_one_line_and_all_count_as_memory(cli, mxnet, many, tmp_path):
    arguments = ("--data", many, "--format=json", "--python", mxnet("1.9.1"))
    done = cli("preflight", *arguments, env={"XDG_CACHE_HOME": str(tmp_path)})
    found = json.loads(done.stdout)["workload"]
    assert (done.returncode, found["memory"]["parts"]["data"]["low_bytes"]) == (0, 100_000 * 3 * 4 * 4)
    assert dict(workload.rows(found))["declared"] == "many.npz[arr_0 and 99,999 like it] (3, 4) float32"


def test_arrays_of_every_length_are_grouped_under_the_largest(tmp_path):
    shapes = [(rows, columns) for rows in range(2, 12) for columns in range(2, 52)]
    (tensor,) = data_files.read_headers(archive(tmp_path / "ragged.npz", [array(*each) for each in shapes]))
    assert (tensor.shape, tensor.origin.arrays, tensor.batch_axis) == ((11, 51), 500, None)
    assert copies.resident_bytes(tensor).high == sum(4 * rows * columns for rows, columns in shapes)


def test_an_archive_past_the_limit_is_refused_before_its_members_are_listed(many, monkeypatch):
    monkeypatch.setattr(data_files, "MAX_ARRAYS", 99_999)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(InputError, match="100,000 members, and at most 99,999"):
        data_files.read_headers(many)
