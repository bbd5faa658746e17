"""A recording is checked whole before any of it is used, and what cannot be read gets one line."""

import copy
import os
import struct
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lt_doctor.commands.replay import reading
from lt_doctor.errors import InputError
from lt_doctor.worker.operators.families import OPERATORS
from lt_doctor.worker.operators.replayable import Treatment, treatment
from lt_doctor.worker.spec.call import Call

from .conftest import FORMAT_1, Edited


def refusal(path, room_bytes=2**30):
    with pytest.raises(InputError) as caught:
        reading.read(str(path), room_bytes)
        reading.verify_checksums(str(path))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_first_format_is_read():
    recording = reading.read(str(FORMAT_1), 2**30)
    reading.verify_checksums(str(FORMAT_1))
    assert (recording["version"], recording["recorded_on"]["mxnet"]) == (1, "1.9.1")
    assert [each["operator"] for each in recording["calls"][:4]] == [
        "Convolution",
        "BatchNorm",
        "relu",
        "Dropout",
    ]


def test_a_file_that_is_cut_anywhere_is_refused():
    whole = FORMAT_1.read_bytes()
    for length in range(2, len(whole), 997):
        Path("cut.npz").write_bytes(whole[:length])
        assert "cut short" in refusal("cut.npz")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, FORMAT_1.stat().st_size - 1), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_changes_nothing(at, bits):
    data = bytearray(FORMAT_1.read_bytes())
    data[at] ^= bits
    Path("changed.npz").write_bytes(data)
    try:
        reading.read("changed.npz", 2**30)
        reading.verify_checksums("changed.npz")
    except InputError:
        return
    assert vars(Edited("changed.npz")) == vars(Edited())


def test_other_files_are_no_recordings():
    Path("text.npz").write_text("weights")
    Path("empty.npz").touch()
    with zipfile.ZipFile("arrays.npz", "w") as archive:
        archive.writestr("0.npy", Edited().members["0.npy"])
    with zipfile.ZipFile("described.npz", "w") as archive:
        archive.writestr("description.npy", Edited().members["0.npy"])
    os.mkfifo("pipe")
    for name in ("text.npz", "arrays.npz", "described.npz"):
        assert "not a recording" in refusal(name)
    assert "empty" in refusal("empty.npz")
    assert "not a file" in refusal("pipe")
    assert "No such file" in refusal("missing.npz")


def test_a_newer_format_gets_one_line_and_exit_2(cli, mxnet):
    edited = Edited()
    edited.description.update(version=2, more=True)
    done = cli("replay", edited.save(), "--python", mxnet("1.9.1"))
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "format 2" in done.stderr and "Upgrade" in done.stderr


def test_a_small_file_that_unpacks_to_too_much_is_refused():
    edited = Edited()
    edited.members["0.npy"] = bytes(2**23)
    path = edited.save(compression=zipfile.ZIP_DEFLATED)
    assert os.path.getsize(path) < 2**16
    assert "unpacks to 8" in refusal(path, room_bytes=2**22)


def sparse_indices(edited):
    return next(name for name in edited.members if name.endswith(".indices.npy"))


def replaced(edited, name, old, new):
    assert old in edited.members[name]
    edited.members[name] = edited.members[name].replace(old, new, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda it: replaced(it, "0.npy", b"'<f4'", b"'|O8'"),
        lambda it: replaced(it, "0.npy", b"'<f4'", b"'<i4'"),
        lambda it: replaced(it, "0.npy", b"False", b"True "),
        lambda it: replaced(it, sparse_indices(it), struct.pack("<q", 17), struct.pack("<q", 20)),
        lambda it: it.members.update({"0.npy": it.members["0.npy"][:-4]}),
        lambda it: it.members.pop("3.npy"),
        lambda it: it.description["arrays"][0]["shape"].append(2),
        lambda it: it.call("relu").update(inputs=[[9, 0]]),
        lambda it: it.call("relu").update(inputs=[[1, -1]]),
        lambda it: it.call("relu").update(inputs=[[1.0, 0]]),
        lambda it: it.call("relu").update(outputs=[10**6]),
        lambda it: it.call("relu").update(output_gradients=[0]),
        lambda it: it.call("relu").update(trained_inputs=[0, 1]),
        lambda it: it.call("relu").update(operator="relu(); import os"),
        lambda it: it.call("relu").update(symbol="{}"),
        lambda it: it.description["graphs"].append(it.description["graphs"][0]),
        lambda it: it.description["heads"][0].update(gradient=0),
        lambda it: it.description["cost"].update(seconds=float("nan")),
    ],
)
def test_damage_is_named(damage):
    edited = Edited()
    damage(edited)
    assert "it is damaged: " in refusal(edited.save())


def test_no_key_may_be_missing_or_of_another_type():
    edited = Edited()
    whole = edited.description
    for path in [(), ("calls", 0), ("inputs", 0), ("arrays", 0), ("graphs", 0), ("heads", 0)]:
        for key in whole[path[0]][0] if path else whole:
            for change in (lambda owner, key: owner.pop(key), lambda owner, key: owner.update({key: [[[]]]})):
                edited.description = copy.deepcopy(whole)
                change(edited.description[path[0]][0] if path else edited.description, key)
                refusal(edited.save())


@pytest.mark.parametrize(
    "operator",
    [
        "Custom",
        "_npi_Custom",
        "_Native",
        "_NDArray",
        "_cvimread",
        "_npi_cvimread",
        "_CachedOp",
        "_foreach",
        "_npx_while_loop",
        "_cond",
        "_sg_mkldnn_conv",
        "_TensorRT",
        "CaffeOp",
        "_backward_Custom",
        "_CustomFunction",
        "my_library_op",
    ],
)
def test_an_operator_that_may_do_more_than_compute_is_never_called(operator):
    assert treatment(Call(operator)) is Treatment.UNTRUSTED


@pytest.mark.parametrize("operator", ["_cvimdecode", "_npi_cvimdecode"])
def test_no_image_is_decoded(operator):
    assert treatment(Call(operator)) is Treatment.DECODING


def test_no_entry_of_the_table_lets_such_an_operator_in():
    words = [
        "custom",
        "native",
        "ndarray",
        "imread",
        "imdecode",
        "cachedop",
        "foreach",
        "while_loop",
        "_cond",
        "_sg_",
        "backward",
    ]
    names = (name for entry in OPERATORS for name in entry.names.split())
    made = [name for name in names if treatment(Call(name)) in (Treatment.MADE, Treatment.RANDOM)]
    assert "dot" in made and [name for name in made for word in words if word in name.lower()] == []


@pytest.mark.parametrize(
    ("attributes", "is_made"),
    [
        ({"axis": "(0, -1)", "eps": "1e-05", "begin": "[None,2L]", "dtype": "float16"}, True),
        ({"subscripts": "...ij,jk->ik"}, True),
        ({"axis": "print(1)"}, False),
        ({"axis": "'0'"}, False),
        ({"axis": "0\nimport os"}, False),
        ({"file": "/etc/passwd"}, False),
        ({"axis=print(1),x": "0"}, False),
        ({"__profiler_scope__": "0"}, False),
        ({"ctx": "gpu"}, False),
    ],
)
def test_only_numbers_and_plain_words_are_attributes(attributes, is_made):
    assert (treatment(Call("sum", attributes)) is Treatment.MADE) == is_made
