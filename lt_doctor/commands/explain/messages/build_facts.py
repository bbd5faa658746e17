"""What a log says of the install: diagnose.py's output, a printed Features(), and tracebacks' paths."""

from __future__ import annotations

import re
from typing import Any, Sequence

from ....report import Facts
from ....report.facts import normalise_features
from ....rules.requirements import FEATURES
from ....worker.spec.answers import Python
from ..excerpts import LogExcerpt
from ..occurrences import Matcher, Meaning, Occurrence
from .installs import PACKAGE

# Each one's value is pairs of a name and what is said of it. The surer kind wins.
_STATED, _HINTED, _GUESSED = "fact.stated", "fact.hinted", "fact.guessed"
_VERSION = r"\d+\.\d+\.\d+(?:\.?(?:a|b|rc|post)\d+)?"
_SYSTEMS = {"Linux": "linux", "Darwin": "darwin", "Windows": "win32"}
_HINTS = {
    ("system", "win32"): r"\b[A-Za-z]:\\|\b[C-F]:/\w|WinError|WindowsError|libmxnet\.dll|win[_-]amd64"
    r"|\] on win32|, 1\.7\.0\.post2\)",  # the end of pip's list of versions
    ("system", "darwin"): r"\.dylib|dlopen\(/|mach-o|Python\.framework|/opt/homebrew/|\] on darwin"
    r'|File "/Users/',
    ("system", "linux"): r"-linux-gnu|shared object file|(?:Downloading|Using cached) \S+manylinux"
    r'|File "/home/|/dist-packages/',
    ("machine", "x86_64"): r"x86_64-linux-gnu|need 'x86_64|(?:Downloading|Using cached) \S+_x86_64\.whl",
    ("machine", "aarch64"): r"aarch64-linux-gnu|libarmpl|(?:Downloading|Using cached) \S+_aarch64\.whl",
    ("machine", "arm64"): r"need 'arm64|(?:Downloading|Using cached) \S+_arm64\.whl",
}
# As people fill in an issue's form.
_FIELD = r"(?i)^[\W\d]*(?:OS|Operating System|Platform)\b[^:]{0,40}:\W*(?:Microsoft )?"
_FORM = {
    ("system", "win32"): rf"{_FIELD}win",
    ("system", "darwin"): rf"{_FIELD}(?:mac|os ?x)",
    ("system", "linux"): rf"{_FIELD}(?:linux|ubuntu|debian|centos|amazon linux|red ?hat|rhel|fedora)",
    ("machine", "arm64"): rf"{_FIELD}(?:mac|os ?x).*\b(?:M[1-4]|Apple silicon|arm64)\b",
}
# `mxnet` alone is in too many lines to be a phrase. In pip's list, a name such as numpy follows it.
_IN_A_LIST = "mxnet n|mxnet-cu|mxnet-mkl"
_WITH_HINTS = (
    "packages/mxnet|mxnet/base.py|libmxnet.dll|install mxnet|mxnet version|Successfully installed"
    "|Legacy mxnet|linux-gnu|shared object file|dylib|dlopen|mach-o|WinError|WindowsError|manylinux|macosx"
    "|workspace/mxnet|mxnet/src|from versions"
)
_WITH_GUESSES = (
    "most recent call last|No module named|has no attribute|copyright credits|Python version|Collecting mxnet"
    "|found for mxnet|for numpy|Operating System|OS Windows|OS mac|OS Ubuntu|Platform Windows|Platform mac"
)
# In a path, the interpreter's banner or an issue's form, or the name of a wheel that pip chose.
_ANY_PYTHON = (
    r"(?i)[/\\]python([23])\.?(\d{1,2})[/\\]|^\W*python(?: version)?:? ([23])\.(\d{1,2})\b"
    r"|-cp(3)(\d{1,2})-cp3"
)
_VERSION_HINTS = {
    "python": r"(?i)python([23])\.?(\d{1,2})[/\\]+(?:lib[/\\]+)?(?:site|dist)-packages[/\\]+mxnet",
    "mxnet": rf"^{PACKAGE}(?: +|==)({_VERSION})|Successfully installed .*?\b{PACKAGE}-({_VERSION})"
    rf"|packages/mxnet-({_VERSION})|(?i:mxnet version) ?: ?v?({_VERSION})|Legacy {PACKAGE}==({_VERSION})",
    "numpy": rf"^numpy(?: +|==)({_VERSION})|Successfully installed .*?\bnumpy-({_VERSION})",
}
_WRONG_ENCODINGS = ("cp1252", "latin-1", "cp437", "cp850", "cp866", "cp1250", "cp1251", "mac_roman", "koi8_r")


def _spellings(*marks: str) -> set[str]:
    """Return the marks as they are, escaped, and read in a wrong encoding once or twice."""
    once = {mark.encode().decode(encoding, "replace") for mark in marks for encoding in _WRONG_ENCODINGS}
    twice = {text.encode().decode(wrong, "replace") for text in once for wrong in _WRONG_ENCODINGS[:2]}
    escaped = {text for mark in marks for text in (ascii(mark)[1:-1], str(mark.encode())[2:-1])}
    return {"".join(text.split()) for text in (*marks, *once, *twice, *escaped)}


_ON = _spellings("✔", "✓") | {":heavy_check_mark:"}
_OFF = _spellings("✖", "✗", "✘") | {":heavy_multiplication_x:"}
_STATE = {**dict.fromkeys(_ON - _OFF, True), **dict.fromkeys(_OFF - _ON, False)}
_FEATURE = "({})\ufe0f?({})".format(
    *("|".join(map(re.escape, sorted(words, key=len, reverse=True))) for words in (_STATE, FEATURES))
)


def _features(excerpt: LogExcerpt) -> Meaning | None:
    text = excerpt.text(45, 8)
    if asked := excerpt.find(
        r"is_enabled \( ['\"] (?i:INT64_TENSOR_SIZE) ['\"] \)+ (?:Out\[\d+\]:)? (True|False)"
    ):
        return Meaning(_STATED, value=(("INT64_TENSOR_SIZE", asked[1] == "True"),))
    if not excerpt.find("INT64_TENSOR_SIZE"):
        return None
    return Meaning(_STATED, value=tuple((name, _STATE[mark]) for mark, name in re.findall(_FEATURE, text)))


def _version(name: str, heading: str) -> Matcher:
    def read(excerpt: LogExcerpt) -> Meaning | None:
        found = excerpt.find(rf"{heading} -+ \(?'? Version '?,? '? : '?,? '? ({_VERSION})")
        return found and Meaning(_STATED, value=((name, found[1]),))

    return Matcher(heading, read)


def _system(excerpt: LogExcerpt) -> Meaning | None:
    found = re.search(r"SystemInfo-.{0,200}?system[',:]+(Linux|Darwin|Windows)", excerpt.text(0, 3))
    return found and Meaning(_STATED, value=(("system", _SYSTEMS[found[1]]),))


def _bits(excerpt: LogExcerpt) -> Meaning | None:
    found = re.search(r"PythonInfo-.{0,300}?Arch[',:(]+(32|64)bit", excerpt.text(0, 5))
    return found and Meaning(_STATED, value=(("bits", int(found[1])),))


def _machine(excerpt: LogExcerpt) -> Meaning | None:
    found = re.search(
        r"HardwareInfo-[-(']*machine[',:]+(x86_64|aarch64|arm64|AMD64|ppc64le|armv7l)", excerpt.text(0, 2)
    )
    return found and Meaning(_STATED, value=(("machine", found[1]),))


def _hints(excerpt: LogExcerpt) -> Meaning | None:
    stated = [fact for fact, pattern in _HINTS.items() if re.search(pattern, excerpt.line)]
    for name, pattern in _VERSION_HINTS.items():
        if found := re.search(pattern, excerpt.line):
            stated.append((name, ".".join(filter(None, found.groups()))))
    return Meaning(_HINTED, value=tuple(stated)) if stated else None


def _guesses(excerpt: LogExcerpt) -> Meaning | None:
    """Read facts from lines that don't name MXNet, and so may be of another install."""
    stated: set[tuple[str, str]] = set()
    for line in excerpt.lines(12, 30):
        stated.update(fact for fact, pattern in (*_HINTS.items(), *_FORM.items()) if re.search(pattern, line))
        if found := re.search(_ANY_PYTHON, line):
            stated.add(("python", ".".join(filter(None, found.groups()))))
    return Meaning(_GUESSED, value=tuple(sorted(stated))) if stated else None


def _listed(excerpt: LogExcerpt) -> Meaning | None:
    """Read numpy's version from pip's list, where it stands below MXNet's."""
    if not re.match(rf"{PACKAGE}(?: +|==)\d", excerpt.line):
        return None
    found = re.search(_VERSION_HINTS["numpy"], "\n".join(excerpt.lines(0, 30)), re.MULTILINE)
    return Meaning(_HINTED, value=(("numpy", found[1]),)) if found and found[1] else None


MATCHERS = (
    Matcher("INT64_TENSOR_SIZE", _features),
    _version("python", "Python Info"),
    _version("mxnet", "MXNet Info"),
    Matcher("Python Info", _bits),
    Matcher("System Info", _system),
    Matcher("Hardware Info", _machine),
    Matcher(_IN_A_LIST, _listed),
    Matcher(f"{_IN_A_LIST}|{_WITH_HINTS}", _hints),
    Matcher(_WITH_GUESSES, _guesses),
)


def facts(occurrences: Sequence[Occurrence]) -> Facts:
    """Return what the logs say of the install. Where they speak of two, what those differ in is unknown."""
    stated = {
        **_values_by_name(occurrences, _GUESSED),
        **_values_by_name(occurrences, _HINTED),
        **_values_by_name(occurrences, _STATED),
    }
    known = {name: next(iter(values)) for name, values in stated.items() if len(values) == 1}
    features = {name: bool(state) for name, state in known.items() if name in FEATURES}
    unknown = {name: "the text has it both on and off" for name in FEATURES if len(stated.get(name, ())) > 1}
    python = Python(version=known.get("python"))
    if "bits" in known:
        python["bits"] = known["bits"]
    if platform := " ".join(known[part] for part in ("system", "machine") if part in known):
        python["platform"] = platform
    return {
        "python": python,
        "numpy": {"version": known.get("numpy")},
        "mxnet": {"version": known.get("mxnet"), "features": normalise_features(features)},
        "cpu": {},
        "memory": {"total_bytes": None, "usable_bytes": None},
        "gpus": None,
        "unknown": unknown,
    }


def _values_by_name(occurrences: Sequence[Occurrence], kind: str) -> dict[str, set[Any]]:
    pairs = (pair for each in occurrences if each.meaning.kind == kind for pair in each.meaning.value)
    stated: dict[str, set[Any]] = {}
    for name, value in pairs:
        stated.setdefault(name, set()).add(value)
    return stated
