import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_doctor.commands.compare import rendering as comparison
from lt_doctor.commands.compare.comparing import compare
from lt_doctor.render import render
from lt_doctor.report import reading

from ..render import samples
from ..render.samples import GIB


def box(**changes):
    """A report, with values set by their paths: box(facts__cpu__threads=4)."""
    data = samples.warned().to_dict()
    for path, value in changes.items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("__"))
        place = data
        for step in parents:
            place = place[step]
        place[last] = value
    return data


def compared(*reports):
    return compare((f"reports/node{n}.json", data) for n, data in enumerate(reports))


def differences(*reports):
    return {d.key: [group.value for group in d.groups] for d in compared(*reports).differences}


def test_timings_free_memory_paths_and_unknown_keys_are_not_differences():
    other = box(
        probes__0__seconds=9.0,
        probes__0__peak_bytes=1,
        probes__0__detail="got 3",
        facts__memory__usable_bytes=GIB,
        facts__memory__total_bytes=64 * GIB - 4096,
        facts__memory__limits__0__room_bytes=GIB,
        facts__gpus__0__free_bytes=0,
        facts__python__executable="~/env/bin/python",
        facts__cpu__flags=["avx2", "avx", "md_clear"],
        facts__mxnet__features__CAFFE=False,
        facts__settings={"MXNET_LIBRARY_PATH": "/home/<user>/my build/libmxnet.so"},
        facts__uptime=5,
    )
    assert differences(box(facts__settings={"MXNET_LIBRARY_PATH": "~/lib/libmxnet.so"}), other) == {}


@pytest.mark.parametrize(
    ("change", "key", "values"),
    [
        ({"facts__numpy__version": "2.0.0"}, "facts.numpy.version", ["1.23.5", "2.0.0"]),
        ({"facts__mxnet__features__CUDA": None}, "facts.mxnet.features.CUDA", [False, None]),
        ({"facts__mxnet__features__NCCL": True}, "facts.mxnet.features.NCCL", [None, True]),
        ({"facts__cpu__flags": ["avx"]}, "facts.cpu.flags", [["avx2"], []]),
        ({"facts__memory__total_bytes": 60 * GIB}, "facts.memory.total_bytes", [64 * GIB, 60 * GIB]),
        (
            {"facts__memory__limits": [{"name": "ulimit -v", "limit_bytes": GIB}]},
            "facts.memory.limits.ulimit -v",
            [None, GIB],
        ),
        ({"facts__settings": {"OMP_NUM_THREADS": "1"}}, "facts.settings.OMP_NUM_THREADS", [None, "1"]),
        ({"facts__settings": {"MXNET_A_HOST": "cn1"}}, "facts.settings.MXNET_A_HOST", [None, "<host>"]),
        ({"probes__1__outcome": "crashed"}, "probes.split_and_load.sparse.outcome", ["passed", "crashed"]),
        ({"probes__0__limit__last_good": 5}, "probes.argmax.precision.limit.last_good", [2**24 + 1, 5]),
        ({"findings": []}, "findings.precision.index:argmax", ["warning", None]),
    ],
)
def test_what_matters_is_one_difference(change, key, values):
    assert differences(box(), box(**change)) == {key: values}


def test_a_missing_gpu_is_a_difference():
    shown = comparison.render(compared(box(), box(), box(facts__gpus=[])), "text")
    assert re.search(r"facts.gpus +none +1 × Some GPU, 16.0 GiB", shown)


def test_a_report_shortened_for_an_issue_does_not_differ_from_its_json():
    report = samples.crowded(20, 400)
    (shortened,) = reading.parse(render(report, "markdown").encode())
    assert shortened["abridged"]
    assert differences(report.to_dict(), shortened) == {}


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_odd_box_among_a_thousand_is_named_first_and_the_rest_are_not(format):
    boxes = [box()] * 1000
    boxes[617] = box(facts__mxnet__version="1.5.1", probes__1__outcome="crashed")
    shown = comparison.render(compared(*boxes), format)
    assert "Odd ones: node617.json (2)" in shown
    assert set(re.findall(r"node\d+", shown)) == {"node617"}
    assert re.search(r"facts.mxnet.version\W+1.5.1\W+1.9.1", shown)


def test_a_thousand_boxes_that_all_differ_still_fit_an_issue():
    result = compared(*(box(facts__numpy__version=f"1.{n}") for n in range(1000)))
    assert len(comparison.render(result, "markdown")) < 65_536
    assert len(json.loads(comparison.render(result, "json"))["differences"][0]["groups"]) == 1000


def test_boxes_that_are_broken_alike_are_not_passed_off_as_well():
    assert "2 errors" in comparison.render(compared(box(verdict="errors"), box(verdict="errors")), "text")


def test_files_of_one_name_are_told_apart_and_their_folders_are_redacted():
    paths = ["/home/someone/a/r.json", "/srv/b/r.json", "/srv/b/r.json"]
    names = compare((path, box()) for path in paths).reports
    assert names == ("home/<user>/a/r.json", "srv/b/r.json", "srv/b/r.json (2)")


@given(st.lists(st.sampled_from(["1.9.1", "2.0.0b1", None]), min_size=2, max_size=8))
def test_each_report_is_in_the_one_group_of_its_value_and_the_largest_comes_first(versions):
    found = compared(*(box(facts__mxnet__version=version) for version in versions)).differences
    assert len(found) == (len(set(versions)) > 1)
    for difference in found:
        placed = sorted((name, group.value) for group in difference.groups for name in group.reports)
        sizes = [len(group.reports) for group in difference.groups]
        assert placed == [(f"node{n}.json", version) for n, version in enumerate(versions)]
        assert sizes == sorted(sizes, reverse=True)
