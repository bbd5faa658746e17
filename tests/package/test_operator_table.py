"""What is known of an operator stands in its one entry, and nowhere else."""

import ast
import subprocess
import sys
from collections import Counter

from lt_doctor.worker.operators.catalogue import PROBES
from lt_doctor.worker.operators.entry import Trait
from lt_doctor.worker.operators.families import OPERATORS, losses

from ..cli.running import ROOT

NAMES = [name for entry in OPERATORS for name in entry.names.split()]
# What a copy, an assignment, a view or a batch in slices comes down to.
PLUMBING = {"_copyto", "_copy", "Cast", "cast_storage", "_full"}
PLUMBING |= {"slice_axis", "Reshape", "_np_reshape", "Concat"}
# Words that are also a key, a label or the name of an input.
WORDS = {"where", "fix", "log", "min", "mean", "negative", "gamma"}
# These name Gluon's classes and the functions of mx.np, which are no operators.
OTHER_NAMES = {"commands/preflight/models/losses.py", "worker/mxnet/watch/functions.py"}


def test_no_operator_has_two_entries():
    assert [name for name, count in Counter(NAMES).items() if count > 1] == []


def test_every_operator_that_a_probe_calls_has_an_entry():
    assert {name for probe in PROBES.values() for name in probe.operators} - set(NAMES) == set()


def test_the_gradient_of_an_output_layer_is_never_held_against_its_forward_pass():
    layers = [entry for entry in losses.OPERATORS if entry.formula and entry.formula.objective]
    assert layers and [each.names for each in layers if not each.traits & Trait.NO_SLOPE] == []


def nodes_that_may_name_an_operator(file, tree):
    """A formula's attributes share words with operators (`transpose`), so there only a dispatch counts."""
    if not file.startswith("worker/operators/formulas/"):
        return ast.walk(tree)
    uses = (node for node in ast.walk(tree) if isinstance(node, (ast.Compare, ast.Subscript)))
    return (node for use in uses if "attr='operator'" in ast.dump(use) for node in ast.walk(use))


def test_no_operator_is_named_outside_the_table():
    names, package = set(NAMES) - PLUMBING - WORDS, ROOT / "lt_doctor"
    files = {path.relative_to(package).as_posix() for path in package.rglob("*.py")} - OTHER_NAMES
    found = [
        (file, node.value)
        for file in files
        if not file.startswith(("worker/operators/families/", "worker/operators/formulas/"))
        for node in nodes_that_may_name_an_operator(file, ast.parse((package / file).read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert found == []


def test_the_table_loads_neither_numpy_nor_mxnet():
    code = "import sys, lt_doctor.worker.operators.table; print({'numpy', 'mxnet'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
