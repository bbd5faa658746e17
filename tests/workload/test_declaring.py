"""Shapes as people type them, and files that are not what they should be."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lt_doctor
from lt_doctor.commands.preflight.declared import declare_all, declare_file
from lt_doctor.commands.preflight.notation import parse_shape
from lt_doctor.units import GIB, parse_bytes


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        *(
            (text, (5_000_000, 800))
            for text in ("5000000x800", "5e6,800", "(5_000_000, 800)", "[5000000 800]")
        ),
        ("5,000,000 x 800", (5_000_000, 800)),
        ("32,128,256", (32, 128, 256)),
        ("2×1e9", (2, 10**9)),
        ("(7,)", (7,)),
    ],
)
def test_shapes_as_people_type_them(text, shape):
    assert parse_shape(text) == shape


@given(
    st.lists(st.integers(1, 10**12), min_size=1, max_size=5), st.sampled_from(["x", " × ", ", ", ",", " "])
)
def test_any_shape_reads_back(shape, separator):
    assert parse_shape(separator.join(map(str, shape))) == tuple(shape)


@pytest.mark.parametrize("text", ["8G", "8 GiB", "8gb"])
def test_sizes_as_people_type_them(text):
    assert parse_bytes(text) == 8 * GIB


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"shapes": ["5,000,000,800"]}, "ambiguous"),
        ({"shapes": [(0, 8)]}, "zero"),
        ({"shapes": ["-1x8"]}, "negative"),
        ({"shapes": [(2.5, 8)]}, "not a whole number"),
        ({"shapes": [(2, 8)], "dtype": "flaot32"}, "Did you mean float32"),
        ({"shapes": [(2, 8)], "on_error": "shrug"}, "'raise', 'warn'"),
        ({"model": 7}, "A model is"),
        ({}, "Nothing to check"),
    ],
)
def test_a_bad_declaration_is_a_value_error(arguments, said):
    with pytest.raises(ValueError, match=said):
        lt_doctor.preflight(**arguments)


def test_a_shape_may_carry_its_name_dtype_and_storage():
    ids, features = declare_all({"ids": ((8, 2), "int64"), "features": "1e5x1e5:csr=1e6"})
    assert (ids.name, ids.shape, ids.dtype) == ("ids", (8, 2), "int64")
    assert (features.storage, features.stored_values, features.elements) == ("csr", 10**6, 10**10)


@pytest.fixture(scope="module")
def files(mxnet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    code = """if True:
        import mxnet as mx, numpy, scipy.sparse
        numpy.lib.format.open_memmap("huge.npy", "w+", "float32", (5_000_000, 800))
        numpy.savez_compressed("pair.npz", x=numpy.zeros((3, 4)), y=numpy.zeros(3, "int32"))
        numpy.save("objects.npy", numpy.array([print], object))
        scipy.sparse.save_npz("sparse.npz", scipy.sparse.eye(100_000, format="csr"))
        mx.sym.FullyConnected(mx.sym.var("pixels"), num_hidden=4).save("net-symbol.json")
        mx.nd.save("net-0000.params", [mx.nd.ones(3)])
    """
    subprocess.run([mxnet("1.9.1"), "-c", code], cwd=folder, check=True)
    for name in ("pair.npz", "net-symbol.json", "huge.npy"):
        with (folder / name).open("rb") as whole:
            (folder / f"cut-{name}").write_bytes(whole.read(200))
    (folder / "deep.json").write_text("[" * 100_000)
    yield folder
    (folder / "huge.npy").unlink()


def test_files_are_known_by_their_headers(files):
    def read(name):
        return [(t.shape, t.dtype, t.storage, t.stored_values) for t in declare_file(files / name)]

    assert read("huge.npy") == [((5_000_000, 800), "float32", "default", None)]
    assert read("pair.npz") == [((3, 4), "float64", "default", None), ((3,), "int32", "default", None)]
    assert read("sparse.npz") == [((100_000, 100_000), "float64", "csr", 100_000)]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--data objects.npy", "never loaded"),
        ("--data cut-huge.npy", "truncated"),
        ("--data cut-pair.npz", "truncated"),
        ("--model net-0000.params --input data=1x1", "net-symbol.json"),
        ("--model cut-net-symbol.json --input data=1x1", "truncated"),
        ("--model deep.json --input data=1x1", "nested at most 64"),
        ("--model net-symbol.json --input data=1x1", "Its inputs: pixels"),
        ("--model net-symbol.json --input pixels=1x1 --optimizer adma", "Did you mean adam"),
    ],
)
def test_a_bad_file_or_name_gets_one_line_and_exit_2(cli, files, arguments, said):
    done = cli("preflight", *arguments.split(), cwd=files)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and said in done.stderr
