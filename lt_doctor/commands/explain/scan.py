"""One pass over a log of any size, in bounded memory.

Patterns are too slow to run on every line. So each matcher names phrases, and is called only where
one of them stands. Phrases are sought among the log's letters alone, which also finds a wrapped one.
Most of a log is a few templates (lines less their numbers), said again and again. So a block is searched only
if it has a new template, and a message that has been read often enough is only counted.
"""

from __future__ import annotations

import bisect
import itertools
import string
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Callable, Iterable, NamedTuple, Sequence

from ...errors import InputError
from ...units import KIB, MIB
from . import lines, numeric_keys, shapes
from .excerpts import LogExcerpt
from .occurrences import Log, Matcher, Meaning, Occurrence

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
# Addresses and ids are numbers too, so a template lacks their letters.
_HEXADECIMAL = b"abcdef"
_NOT_OF_A_TEMPLATE = _NOT_LETTERS.replace(b"\n", b"") + _HEXADECIMAL
_CONTEXT_BYTES = 16 * KIB
_IRRELEVANT_BYTES = 2 * MIB
_READINGS_OF_A_MESSAGE = 100
_LETTERS_AROUND_A_PHRASE = 64  # with these, it is one message
_MOST_MESSAGES_REMEMBERED = 10_000
_MOST_OCCURRENCES_OF_A_KIND = 40
# Shapes have no phrase. They are sought in this many blocks with new templates, and around each new symptom.
_BLOCKS_WITH_SHAPES = 16


@dataclass
class _MessageCount:
    readings: int = 0
    occurrence: Occurrence | None = None


class _RepeatedLine(NamedTuple):
    """A line's template that was read often, and is now only counted unless its numbers have a new key."""

    keys_of: Callable[[list[bytes]], Sequence[object]]
    occurrences: dict[object, list[Occurrence]]

    def count_in(self, texts: list[bytes], places: list[int], first_number: int) -> list[int]:
        """Count the lines at these places whose key is known, and return their places."""
        keys, counted = self.keys_of([texts[at] for at in places]), []
        for key in self.occurrences.keys() & keys:
            matching = [at for at, each in zip(places, keys) if each == key]
            counted += matching
            for occurrence in self.occurrences[key]:
                occurrence.count += len(matching)
                occurrence.last_line = max(occurrence.last_line, first_number + matching[-1])
        return counted


@dataclass
class _IrrelevantLines:
    """The templates of lines that hold no phrase."""

    templates: set[bytes] = field(default_factory=set)
    size_bytes: int = 0

    def add(self, templates: Iterable[bytes]) -> None:
        if self.size_bytes > _IRRELEVANT_BYTES:
            self.templates, self.size_bytes = set(), 0
        new = set(templates) - self.templates
        self.templates |= new
        self.size_bytes += sum(map(len, new)) + 32 * len(new)


class Scanner:
    def __init__(self, matchers: Sequence[Matcher], whole_lines: bool) -> None:
        try:
            # Here, since the other commands install and run where it has no wheel.
            from ahocorasick_rs import BytesAhoCorasick, Implementation
        except ImportError:
            raise InputError("Reading a log needs ahocorasick-rs: `pip install ahocorasick-rs`.") from None
        by_phrase: dict[bytes, list[Matcher]] = {}
        for matcher in matchers:
            for phrase in matcher.phrases.split("|"):
                by_phrase.setdefault(_letters(phrase.encode()), []).append(matcher)
        self._phrases = BytesAhoCorasick(list(by_phrase), implementation=Implementation.DFA)
        self._matchers = list(by_phrase.values())
        self._whole_lines = whole_lines
        self._irrelevant = _IrrelevantLines()
        self._by_log: dict[Log, dict[str, dict[Meaning, Occurrence]]] = {}

    @property
    def occurrences(self) -> list[Occurrence]:
        """The occurrences so far, log by log, in the order of their lines."""
        logs = ([each for kind in log.values() for each in kind.values()] for log in self._by_log.values())
        return [each for log in logs for each in sorted(log, key=lambda occurrence: occurrence.line)]

    def feed(self, log: Log, blocks: Iterable[bytes]) -> None:
        self._log, self._by_kind = log, self._by_log.setdefault(log, {})
        self._messages: dict[object, _MessageCount] = {}
        self._repeated: dict[bytes, _RepeatedLine] = {}
        self._searches = 0
        self._context_letters = _LETTERS_AROUND_A_PHRASE
        before, block, number = b"", b"", 1
        try:
            for after in blocks:
                number += self._scan_block(before, block, after, number)
                before, block = block, after
        except KeyboardInterrupt:
            self._scan_block(before, block, b"", number)
            raise
        self._scan_block(before, block, b"", number)

    def _scan_block(self, before: bytes, block: bytes, after: bytes, number: int) -> int:
        """Scan one block, and return the count of its line ends."""
        templates = _templates(block)
        line_ends = len(templates) - 1
        is_known = self._irrelevant.templates.issuperset(templates)
        if not is_known and self._repeated:
            block, templates = self._without_repeated_lines(block, templates, number)
        # A log's first block is searched in any case, for its shapes.
        if block and not (is_known and self._searches):
            kinds = len(self._by_kind)
            self._search(before, block, after, number, templates)
            self._searches += 1
            if len(self._by_kind) > kinds and before:
                self._find_shapes(before, number - before.count(b"\n"))
            if len(self._by_kind) > kinds or self._searches <= _BLOCKS_WITH_SHAPES:
                self._find_shapes(block, number)
        return line_ends

    def _without_repeated_lines(
        self, block: bytes, templates: list[bytes], number: int
    ) -> tuple[bytes, list[bytes]]:
        """Count the repeated lines and leave them empty. Nothing is left of a block that has nothing new."""
        texts = block.split(b"\n")
        places: defaultdict[bytes, list[int]] = defaultdict(list)
        for at, template in enumerate(templates):
            places[template].append(at)
        is_known = self._irrelevant.templates.issuperset(places.keys() - self._repeated.keys() - {b""})
        counted: list[int] = []
        for template in places.keys() & self._repeated.keys():
            own = self._repeated[template].count_in(texts, places[template], number)
            is_known = is_known and len(own) == len(places[template])
            counted += own
        if is_known:
            return b"", []
        for at in counted:
            texts[at] = templates[at] = b""
        return b"\n".join(texts), templates

    def _search(self, before: bytes, raw: bytes, after: bytes, number: int, templates: list[bytes]) -> None:
        block, after = lines.unwrap(raw), lines.unwrap(after[:_CONTEXT_BYTES])
        letters = _letters(block + after[: lines.PIECE_BYTES])
        found = self._phrases.find_matches_as_indexes(letters, overlapping=True)
        if not found:
            self._irrelevant.add(templates)
            return
        before = lines.unwrap(before[-_CONTEXT_BYTES:])
        earlier, own = lines.pieces(before, number - before.count(b"\n")), lines.pieces(block, number)
        pieces = earlier + own + lines.pieces(after, number + len(templates) - 1)
        ends = list(itertools.accumulate(len(_letters(piece.raw)) for piece in own))
        hits: dict[int, dict[Matcher, bytes]] = {}
        for phrase, start, end in found:
            if (at := bisect.bisect(ends, start)) < len(own):
                first = max(start - self._context_letters, ends[at - 1] if at else 0)
                last = min(end + self._context_letters, ends[at])
                near = letters[first:last].translate(None, _HEXADECIMAL)
                hits.setdefault(at, {}).update(dict.fromkeys(self._matchers[phrase], near))
        by_line: dict[int, list[_MessageCount]] = {}
        for at in sorted(hits):
            key = numeric_keys.sizes_wrap([own[at].raw])[0], numeric_keys.exit_statuses([own[at].raw])[0]
            for matcher, near in hits[at].items():
                message = self._read(
                    matcher, LogExcerpt(pieces, len(earlier) + at), (matcher.read, near, key)
                )
                by_line.setdefault(own[at].number - number, []).append(message)
        self._remember(raw.split(b"\n"), templates, by_line)

    def _remember(
        self, texts: list[bytes], templates: list[bytes], by_line: dict[int, list[_MessageCount]]
    ) -> None:
        relevant = {templates[at] for at in by_line}
        self._irrelevant.add(set(templates) - relevant)
        if len(self._repeated) > _MOST_MESSAGES_REMEMBERED:
            self._repeated.clear()
        for at, messages in by_line.items():
            is_repeated = all(message.readings == _READINGS_OF_A_MESSAGE for message in messages)
            if not is_repeated or len(templates[at]) > 4 * KIB:
                continue
            occurrences = [*filter(None, dict.fromkeys(message.occurrence for message in messages))]
            has_exit_status = numeric_keys.has_exit_status(texts[at])
            if has_exit_status or any(not each.meaning.kind.startswith("fact.") for each in occurrences):
                keys_of = numeric_keys.exit_statuses if has_exit_status else numeric_keys.sizes_wrap
                repeated = self._repeated.setdefault(templates[at], _RepeatedLine(keys_of, {}))
                repeated.occurrences[keys_of([texts[at]])[0]] = occurrences
            elif templates[at] not in self._repeated:
                self._irrelevant.add([templates[at]])

    def _read(self, matcher: Matcher, excerpt: LogExcerpt, key: object) -> _MessageCount:
        if len(self._messages) > _MOST_MESSAGES_REMEMBERED:
            self._messages.clear()
            self._context_letters //= 4  # an id or a name makes each line a new message
        message = self._messages.get(key) or self._messages.setdefault(key, _MessageCount())
        if message.readings < _READINGS_OF_A_MESSAGE:
            message.readings += 1
            meaning = matcher.read(excerpt)
            message.occurrence = meaning and self._occurrence(meaning, excerpt)
        if message.occurrence and excerpt.number > message.occurrence.last_line:
            message.occurrence.count += 1
            message.occurrence.last_line = excerpt.number
        return message

    def _occurrence(self, meaning: Meaning, excerpt: LogExcerpt) -> Occurrence:
        if known := self._by_kind.get(meaning.kind, {}).get(meaning):
            known.is_fragment = known.is_fragment and excerpt.is_fragment
            return known
        quote = excerpt.whole_lines if self._whole_lines else excerpt.quote
        # A process may be killed long after its last line, so a death has only its own line's time.
        time = excerpt.time(before=40 if meaning.role == "error" else 0)
        line = excerpt.number
        return self._keep(
            Occurrence(meaning, quote, self._log, line, line, time, is_fragment=excerpt.is_fragment)
        )

    def _find_shapes(self, block: bytes, number: int) -> None:
        text, start = lines.unwrap(block).decode("utf-8", "ignore"), 0
        for shape in shapes.printed(text):
            if shape.clue:
                number, start = number + text.count("\n", start, shape.start), shape.start
                meaning = Meaning(shape.clue, value=shape._replace(start=0))
                occurrence = self._keep(Occurrence(meaning, str(shape), self._log, number, number))
                occurrence.last_line = max(occurrence.last_line, number)

    def _keep(self, occurrence: Occurrence) -> Occurrence:
        of_kind = self._by_kind.setdefault(occurrence.meaning.kind, {})
        if occurrence.meaning not in of_kind and len(of_kind) >= _MOST_OCCURRENCES_OF_A_KIND:
            of_kind.popitem()  # the first ones stay, and the latest
        return of_kind.setdefault(occurrence.meaning, occurrence)


def _templates(block: bytes) -> list[bytes]:
    return block.translate(None, _NOT_OF_A_TEMPLATE).split(b"\n")


def _letters(text: bytes) -> bytes:
    return text.translate(_LOWER, _NOT_LETTERS)
