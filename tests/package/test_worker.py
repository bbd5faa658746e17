import ast
import subprocess

import pytest

from ..cli.running import ROOT
from ..environments import find_python

WORKER = ROOT / "lt_doctor/worker"
FILES = sorted(WORKER.rglob("*.py"))


def test_the_worker_imports_nothing_from_the_rest():
    for path in FILES:
        depth = len(path.relative_to(WORKER).parts)
        imports = [
            node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)
        ]
        assert [n.module for n in imports if n.level > depth or "lt_doctor" in (n.module or "")] == [], path


def test_the_worker_compiles_and_its_table_loads_on_python_3_6():
    python = find_python("3.6") or pytest.skip("There is no Python 3.6 on this machine.")
    code = "import sys, worker.spec.wire, worker.spec.answers, worker.spec.oracle\n"
    code += "import worker.operators.catalogue, worker.mxnet.shapes.sizing\n"
    code += "[compile(open(f, 'rb').read(), f, 'exec') for f in sys.argv[1:]]"
    subprocess.run([python, "-B", "-c", code, *FILES], cwd=WORKER.parent, check=True)
