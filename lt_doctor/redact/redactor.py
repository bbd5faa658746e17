"""Hiding private text in one string or one command."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import sys
from dataclasses import dataclass
from typing import Iterable, Iterator, NamedTuple

from ..shell import splice
from . import paths, patterns

_ANYWHERE = tuple(map(re.compile, patterns.ANYWHERE))
_QUOTED = tuple(map(re.compile, patterns.QUOTED))
_LAYOUT_FOLDER = re.compile(
    r"(?:python|cuda|lib)[\d.]*|mxnet|numpy|nvidia|gluon|bin|usr|opt|dev|tmp|local|conda|venv"
)


@dataclass(frozen=True)
class Identity:
    """The user, the host and the home folder that a report must not name."""

    homes: tuple[str, ...] = ()  # the spellings of $HOME
    login: str | None = None  # what `id -un` prints
    host: str | None = None  # what `uname -n` prints
    other_users: tuple[str, ...] = ()
    other_hosts: tuple[str, ...] = ()

    @classmethod
    def here(cls) -> Identity:
        login, host = None, os.environ.get("COMPUTERNAME")
        if sys.platform != "win32":
            import pwd  # here, since Windows has none

            host = os.uname().nodename
            with contextlib.suppress(KeyError):  # a container may run under an id that has no name
                login = pwd.getpwuid(os.geteuid()).pw_name
        home = os.path.expanduser("~").rstrip("/\\")
        homes = {home, os.path.realpath(home)} if os.path.isabs(home) else set()
        users = map(os.environ.get, ("USER", "LOGNAME", "USERNAME", "SUDO_USER"))
        hosts = ((host or "").partition(".")[0], os.environ.get("HOSTNAME"))
        return cls(tuple(homes - {"/"}), login, host, tuple(filter(None, users)), tuple(filter(None, hosts)))


class PrivateSpan(NamedTuple):
    start: int
    end: int
    kind: str


class Redactor:
    """A filter of private text. `vocabulary` holds words that have their plain sense, whoever is named so."""

    def __init__(self, identity: Identity, vocabulary: Iterable[str] = ()) -> None:
        self._identity = identity
        self._vocabulary = set(vocabulary)
        self._names: dict[str, str] = {}
        for kind, names in (
            ("host", (identity.host, *identity.other_hosts)),
            ("user", (identity.login, *identity.other_users)),
        ):
            self._names.update((name, kind) for name in names if name and name != "localhost")
        # In a command, an apostrophe in the path is already quoted.
        homes = {*identity.homes, *(home.replace("'", "'\"'\"'") for home in identity.homes)}
        choices = "|".join(map(re.escape, sorted(homes, key=len, reverse=True))) or "(?!)"
        self._home = re.compile(rf"(?:(?<![\w.~>-])|(?<=-[IL]))(?:{choices})(?![\w-]|\.\w)")
        self.broke_a_command = False

    def learn(self, text: str) -> None:
        """Note the users and hosts that a log names, to know them where they stand alone."""
        folders = [
            PrivateSpan(it.start, it.end, "user") for it in paths.user_folders(text, ()) if it.is_certain
        ]
        for start, end, kind in (*_matches(text, _ANYWHERE + _QUOTED), *folders):
            if kind in ("user", "host") and not self._is_plain(text[start:end]):
                self._names.setdefault(text[start:end], kind)

    def text(self, text: str, *, quoted: bool = True) -> str:
        for start, end, kind in reversed(self._spans(text, quoted)):
            text = text[:start] + ("~" if kind == "home" else f"<{kind}>") + text[end:]
        return text

    def command(self, command: str) -> str:
        """Return the command redacted, so that the shell works out again what was hidden wherever it can."""
        words = {
            ("user", self._identity.login): '"$(id -un)"',
            ("host", self._identity.host): '"$(uname -n)"',
        }
        edits = []
        for start, end, kind in self._spans(command, quoted=False):
            word = '"$HOME"' if kind == "home" else words.get((kind, command[start:end]))
            self.broke_a_command |= word is None
            edits.append((start, end, word or shlex.quote(f"<{kind}>")))
        return splice(command, edits)

    def _spans(self, text: str, quoted: bool) -> list[PrivateSpan]:
        found = [PrivateSpan(*match.span(), "home") for match in self._home.finditer(text)]
        found += _addresses(text)
        found += _matches(text, _ANYWHERE + _QUOTED if quoted else _ANYWHERE)
        found += self._known_names(text, quoted)
        users = [name for name, kind in self._names.items() if kind == "user"]
        found += (PrivateSpan(it.start, it.end, "user") for it in paths.user_folders(text, users))
        apart: list[PrivateSpan] = []
        for span in sorted(found, key=lambda span: (span.start, -span.end)):
            if not apart or span.start >= apart[-1].end:
                apart.append(span)
            elif span.end > apart[-1].end:
                apart[-1] = apart[-1]._replace(end=span.end)
        return apart

    def _known_names(self, text: str, quoted: bool) -> Iterator[PrivateSpan]:
        for name, kind in self._names.items():
            if name not in text:
                continue
            word = re.escape(name)
            places = [rf"(?<![\w.-]){word}(?=@)|(?<=@){word}(?![\w-])"]
            if not self._is_plain(name):
                alone = rf"(?<![^\W_]){word}(?![^\W_])"
                places.append(alone if quoted or not name.isalpha() else rf"(?<=[/\\_-]){alone}")
            elif kind == "user" and not _LAYOUT_FOLDER.fullmatch(name):
                places.append(rf"(?<=\w/){word}(?=/)")
            yield from (PrivateSpan(*match.span(), kind) for match in re.finditer("|".join(places), text))

    def _is_plain(self, name: str) -> bool:
        return name.lower() in self._vocabulary or bool(patterns.PLAIN_WORD.fullmatch(name))


def _matches(text: str, among: Iterable[re.Pattern[str]]) -> Iterator[PrivateSpan]:
    for pattern in among:
        for match in pattern.finditer(text):
            for kind, value in match.groupdict().items():
                if not (kind == "host" and patterns.PUBLIC_HOST.fullmatch(value)):
                    yield PrivateSpan(*match.span(kind), kind)


def _addresses(text: str) -> Iterator[PrivateSpan]:
    for match in patterns.IPV4.finditer(text):
        start, end = match.span()
        has_port = re.match(r":\d", text[end : end + 2])
        is_version = not has_port and patterns.BEFORE_A_VERSION.search(text[max(0, start - 60) : start])
        if match[0].count(".") == 3 and not is_version and not patterns.PUBLIC_HOST.fullmatch(match[0]):
            yield PrivateSpan(start, end, "address")
