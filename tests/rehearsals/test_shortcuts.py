"""What a worker does to save time gives the results of the long way."""

import json
import os
import subprocess
import textwrap

import pytest

from ..marks import slow


@pytest.fixture
def printed(mxnet, tool_path):
    def run(code, version="1.9.1"):
        command = [mxnet(version), "-c", textwrap.dedent(code)]
        return json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": tool_path}))

    return run


@pytest.mark.parametrize("version", ["1.9.1", slow("2.0.0b1"), slow("1.5.1.post0")])
def test_a_quick_import_has_the_functions_of_a_whole_one(printed, version):
    code = """
        import json
        {}
        names = [sorted(vars(module)) for module in (mx.nd, mx.nd.contrib, mx.nd._internal, mx.sym.op)]
        total = mx.nd.contrib.div_sqrt_dim(mx.nd.ones((2, 4))).sum(axis=1)
        print(json.dumps([names, total.asnumpy().tolist(), mx.sym.relu(mx.sym.var("x")).list_outputs()]))
    """
    quickly = "from lt_doctor.worker.mxnet.survey import quick_import; mx = quick_import.load()"
    assert printed(code.format(quickly), version) == printed(code.format("import mxnet as mx"), version)


def test_a_remembered_draw_is_the_one_that_a_repro_script_makes(printed):
    code = """
        import json
        from lt_doctor.worker.judge import data
        draws = [(100, 0), (7, 0), (data.PERIOD, 0), *((data.PERIOD, seed) for seed in range(1, 6)), (50, 0)]
        same = [(data.normal(*each) == data.normal.__wrapped__(*each)).all() for each in draws]
        print(json.dumps(list(map(bool, same))))
    """
    assert printed(code) == [True] * 9


def test_a_large_result_is_taken_as_close_only_if_the_full_comparison_passes_it(printed):
    code = """
        import json, numpy
        from lt_doctor.worker.judge import compare
        random, shortcut, pairs = numpy.random.RandomState(0), compare._if_close, []
        compare._if_close = lambda *_: None
        for _ in range(200):
            right = random.standard_normal(2**18 + random.randint(9)) * 10 ** random.uniform(-3, 3)
            start, got = random.randint(len(right)), right.astype("float32")
            got[start : start + 2 ** random.randint(18)] *= 1 + 10 ** random.uniform(-5, 2)
            is_wrong = compare.compare(got, right, "float32").is_wrong
            pairs.append([bool(shortcut(got, right, "float32")), is_wrong])
        print(json.dumps(pairs))
    """
    pairs = printed(code)
    assert [True, False] in pairs and [False, True] in pairs and [True, True] not in pairs
