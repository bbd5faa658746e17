"""The words for a call that is not the same here."""

from __future__ import annotations

from typing import Sequence

from ...report import Finding, Remedy
from ...rules.cause import Cause
from ...rules.faults import CALL_UNSUPPORTED, CRASH_NATIVE, RESULT_WRONG
from ...rules.replay import RESULT_DIFFERS
from ...units import format_shape, plural
from ...worker.operators import table
from ...worker.spec.call import Call
from ...worker.spec.recording import Replayed, ResultDifference, RightSide, StoredCall

_MOST_OTHERS = 3
_NO_FORMULA_WARNS_UP_TO = 0.01
_RULINGS: dict[RightSide, tuple[Cause, str, str]] = {
    "recorded": (RESULT_WRONG, "is {off} here, and was right where it was recorded", "the recorded result"),
    "here": (RESULT_DIFFERS, "is right here, and was {off} where it was recorded", "the result here"),
    "neither": (RESULT_WRONG, "is wrong here, and in another way where it was recorded", "neither result"),
    "both": (RESULT_DIFFERS, "differs from the recording, and both are right", "both, as in a tie"),
    "unknown": (RESULT_DIFFERS, "differs from the recording", ""),
}


def of_call(call: Call, stored: StoredCall, replayed: Replayed) -> Finding:
    if "lacks_operator" in replayed:
        return _finding(CALL_UNSUPPORTED, call, f"{call.label} is an operator that this MXNet lacks", [])
    if "lacks_attributes" in replayed:
        return _of_attributes(call, replayed)
    if "difference" in replayed:
        return _of_a_difference(call, replayed["difference"])
    before = "as it did" if stored["failure"] else "and ran"
    cause, verb = (
        (CRASH_NATIVE, "crashes") if "crashed" in replayed else (CALL_UNSUPPORTED, "raises an error")
    )
    summary = f"{call.label} {verb} here, {before} where it was recorded"
    return _finding(cause, call, summary, [replayed.get("crashed") or replayed["raised"]])


def others(calls: Sequence[Call]) -> list[str]:
    """Return the lines that name the later calls of a finding."""
    places = list(dict.fromkeys(call.where for call in calls if call.where))
    shown = (
        f", at {'; '.join(places[:_MOST_OTHERS])}" + "; …" * (len(places) > _MOST_OTHERS) if places else ""
    )
    return [f"also in {plural(len(calls), 'later call')}{shown}"] if calls else []


def _of_attributes(call: Call, replayed: Replayed) -> Finding:
    names = replayed["lacks_attributes"]
    given = ", ".join(f"{name}={call.attributes[name]}" for name in names)
    summary = f"{call.label} is given {given}, which this MXNet lacks"
    if "difference" in replayed or "raised" in replayed:
        then = replayed["difference"]["detail"] if "difference" in replayed else replayed["raised"]
        return _finding(CALL_UNSUPPORTED, call, summary, [f"without that: {then}"])
    remedy = Remedy(f"Leave out {' and '.join(names)}: the results are the recorded ones.", verified=True)
    return _finding(CALL_UNSUPPORTED, call, summary, [], [remedy])


def _of_a_difference(call: Call, difference: ResultDifference) -> Finding:
    (cause, verb, agrees_with), error = _RULINGS[difference["right"]], difference["error"]
    off = f"{error:.{0 if error >= 0.1 else 1}%} off" if 0.001 <= error < 100 else "wrong"
    what = {"output": "", "gradient": "The gradient of ", "update": "The update of the statistics of "}
    evidence = [
        difference["detail"] + (f" ({off} in all)" if "{off}" not in verb and off != "wrong" else ""),
        f"its formula in NumPy agrees with {agrees_with}"
        if agrees_with
        else "NumPy cannot say which is right",
    ]
    is_mild = difference["right"] == "both" or (
        difference["right"] == "unknown" and error <= _NO_FORMULA_WARNS_UP_TO
    )
    summary = f"{what[difference['part']]}{call.label} {verb.format(off=off)}"
    return _finding(cause, call, summary, evidence, is_mild=is_mild)


def _finding(
    cause: Cause,
    call: Call,
    summary: str,
    evidence: Sequence[str],
    remedies: Sequence[Remedy] = (),
    is_mild: bool = False,
) -> Finding:
    on = [f"on {format_shape(each.shape)} {each.dtype}" for each in call.inputs[:1]]
    first, *rest = evidence or [""]
    return cause.finding(
        severity="warning" if is_mild else "error",
        basis="measured",
        subject=table.subject(call.operator),
        summary=summary,
        evidence=filter(None, [": ".join(filter(None, [*on, first])), *rest]),
        remedies=remedies,
        places=filter(None, [call.where]),
    )
