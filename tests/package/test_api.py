import pickle
import pkgutil

import pytest

import lt_doctor


@pytest.mark.parametrize(
    "arguments",
    [
        {"ignore": 3},
        {"ignore": [3]},
        {"only": 3},
        {"skip": [None]},
        {"require": 1.5},
        {"lock_timeout": "soon"},
    ],
)
def test_a_bad_argument_is_a_value_error_that_names_it(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        lt_doctor.check(**arguments)


def test_no_module_shadows_a_public_name():
    assert {module.name for module in pkgutil.iter_modules(lt_doctor.__path__)}.isdisjoint(lt_doctor.__all__)


def test_each_public_name_can_be_had():
    assert all(getattr(lt_doctor, name) for name in lt_doctor.__all__)


def test_a_report_and_its_error_show_themselves_also_after_pickling():
    error = pickle.loads(pickle.dumps(lt_doctor.PreflightError(lt_doctor.Report(notes=("kept",)))))
    assert str(error) == "Clear: nothing found"
    assert "- kept" in str(error.report) and "> kept" in error.report._repr_markdown_()
