"""`explain`, which diagnoses logs, a pasted issue or diagnose.py's output. It needs no MXNet.

`inputs` finds the files, and `source` reads each as text. `scan` finds the occurrences of the messages that
messages/ knows. `root_causes` decides which of them are causes, and `diagnosis` makes findings of those.
"""

from __future__ import annotations

from ...errors import InputError
from ...report import Facts, Finding, Report
from ...units import some_of
from . import diagnosis, inputs, source
from .messages import MATCHERS
from .occurrences import Log
from .scan import Scanner

_MOST_NAMES = 5


def explain(*paths: str, whole_lines: bool = False) -> Report:
    """Diagnose files and folders, where `-` is standard input. An interrupted run returns what it has.

    The report quotes only the words of each symptom, unless `whole_lines` is set. It is not redacted.
    """
    files = inputs.gather(paths)
    is_alone = len(files) == 1 and not files[0].is_in_a_folder
    scanner = Scanner(MATCHERS, whole_lines)
    gaps: list[str] = []
    passed_over: list[str] = []
    for file in files:
        text = source.LogSource(file.path)
        log = Log("" if is_alone else file.name)
        try:
            if file.is_no_log():
                raise source.NoLog
            scanner.feed(log, text.blocks())
        except KeyboardInterrupt:
            gaps.append("Interrupted: the rest was not read.")
            break
        except (OSError, InputError) as error:
            reason = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            if is_alone or (isinstance(error, OSError) and not file.is_in_a_folder):
                raise InputError(
                    f"Cannot read {file.name if file.path == '-' else file.path}: {reason}"
                ) from None
            if isinstance(error, source.NoLog):
                passed_over.append(file.name)
            else:
                gaps.append(f"Cannot read {file.name}: {reason}")
        log.is_notebook = text.is_notebook
        if text.damage:
            gaps.append(text.damage if is_alone else f"{file.name}: {text.damage}")
    named = some_of(passed_over, _MOST_NAMES)
    if len(passed_over) == len(files):
        raise InputError(f"Cannot find a log: each file is empty, binary, code or a report ({named}).")
    notes = [f"Passed over as empty or no log: {named}."] if passed_over else []
    return diagnosis.report(scanner.occurrences, gaps, notes)


def findings_in(text: str, facts: Facts | None = None) -> tuple[Finding, ...]:
    """Return the findings of a text that is in memory, the root cause first. The text may be empty.

    With the `facts` of the install that wrote it, the advice fits that install and names its Python.
    """
    scanner = Scanner(MATCHERS, whole_lines=False)
    scanner.feed(Log(""), source.text_blocks(text))
    return diagnosis.report(scanner.occurrences, facts=facts).findings
