"""One pass over a log of any size, in bounded memory.

Patterns are too slow to run on every line. So each reader names phrases, and is called only where
one of them stands. Phrases are sought among the log's letters alone, which also finds a wrapped one.
Most of a log is a few wordings said again with other numbers. So a block is searched only if it has a
new wording, and a message that has been read often enough is only counted.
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
from . import gist, lines, shapes
from .passage import Passage
from .sighting import Log, Reader, Seen, Sighting

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
# Addresses and ids are numbers too, so a wording lacks their letters.
_HEXADECIMAL = b"abcdef"
_NOT_OF_A_WORDING = _NOT_LETTERS.replace(b"\n", b"") + _HEXADECIMAL
_CONTEXT_BYTES = 16 * KIB
_HARMLESS_BYTES = 2 * MIB
_READINGS_OF_A_MESSAGE = 100
_LETTERS_AROUND_A_PHRASE = 64  # with these, it is one message
_MOST_MESSAGES_REMEMBERED = 10_000
_MOST_SIGHTINGS_OF_A_KIND = 40
# Shapes have no phrase. They are sought in this many blocks with new wordings, and around each new symptom.
_BLOCKS_WITH_SHAPES = 16


@dataclass
class _Message:
    readings: int = 0
    sighting: Sighting | None = None


class _Worn(NamedTuple):
    """A wording that is read no more, unless its numbers have a new gist."""

    gist: Callable[[list[bytes]], Sequence[object]]
    sightings: dict[object, list[Sighting]]

    def count_in(self, texts: list[bytes], places: list[int], first_number: int) -> list[int]:
        """Counts the lines at these places whose gist is known, and returns their places."""
        gists, counted = self.gist([texts[at] for at in places]), []
        for said in self.sightings.keys() & gists:
            alike = [at for at, each in zip(places, gists) if each == said]
            counted += alike
            for sighting in self.sightings[said]:
                sighting.count += len(alike)
                sighting.last_line = max(sighting.last_line, first_number + alike[-1])
        return counted


@dataclass
class _Harmless:
    """The wordings of lines that hold no phrase."""

    wordings: set[bytes] = field(default_factory=set)
    size_bytes: int = 0

    def add(self, wordings: Iterable[bytes]) -> None:
        if self.size_bytes > _HARMLESS_BYTES:
            self.wordings, self.size_bytes = set(), 0
        new = set(wordings) - self.wordings
        self.wordings |= new
        self.size_bytes += sum(map(len, new)) + 32 * len(new)


class Scanner:
    def __init__(self, readers: Sequence[Reader], whole_lines: bool) -> None:
        try:
            # Here, since the other commands install and run where it has no wheel.
            from ahocorasick_rs import BytesAhoCorasick, Implementation
        except ImportError:
            raise InputError("Reading a log needs ahocorasick-rs: `pip install ahocorasick-rs`.") from None
        by_phrase: dict[bytes, list[Reader]] = {}
        for reader in readers:
            for phrase in reader.phrases:
                by_phrase.setdefault(_letters(phrase.encode()), []).append(reader)
        self._phrases = BytesAhoCorasick(list(by_phrase), implementation=Implementation.DFA)
        self._readers = list(by_phrase.values())
        self._whole_lines = whole_lines
        self._harmless = _Harmless()
        self._by_log: dict[Log, dict[str, dict[Seen, Sighting]]] = {}

    @property
    def sightings(self) -> list[Sighting]:
        """Log by log, in the order of their lines."""
        logs = ([each for kind in log.values() for each in kind.values()] for log in self._by_log.values())
        return [each for log in logs for each in sorted(log, key=lambda sighting: sighting.line)]

    def feed(self, log: Log, blocks: Iterable[bytes]) -> None:
        self._log, self._by_kind = log, self._by_log.setdefault(log, {})
        self._messages: dict[object, _Message] = {}
        self._worn: dict[bytes, _Worn] = {}
        self._searches = 0
        self._reach = _LETTERS_AROUND_A_PHRASE
        before, block, number = b"", b"", 1
        try:
            for after in blocks:
                number += self._take(before, block, after, number)
                before, block = block, after
        except KeyboardInterrupt:
            self._take(before, block, b"", number)
            raise
        self._take(before, block, b"", number)

    def _take(self, before: bytes, block: bytes, after: bytes, number: int) -> int:
        """Returns the count of its line ends."""
        wordings = _wordings(block)
        line_ends = len(wordings) - 1
        is_known = self._harmless.wordings.issuperset(wordings)
        if not is_known and self._worn:
            block, wordings = self._without_worn_lines(block, wordings, number)
        # A log's first block is searched in any case, for its shapes.
        if block and not (is_known and self._searches):
            kinds = len(self._by_kind)
            self._search(before, block, after, number, wordings)
            self._searches += 1
            if len(self._by_kind) > kinds and before:
                self._find_shapes(before, number - before.count(b"\n"))
            if len(self._by_kind) > kinds or self._searches <= _BLOCKS_WITH_SHAPES:
                self._find_shapes(block, number)
        return line_ends

    def _without_worn_lines(
        self, block: bytes, wordings: list[bytes], number: int
    ) -> tuple[bytes, list[bytes]]:
        """Counts them, and leaves their lines empty. Nothing is left of a block that has nothing new."""
        texts = block.split(b"\n")
        places: defaultdict[bytes, list[int]] = defaultdict(list)
        for at, wording in enumerate(wordings):
            places[wording].append(at)
        is_known = self._harmless.wordings.issuperset(places.keys() - self._worn.keys() - {b""})
        counted: list[int] = []
        for wording in places.keys() & self._worn.keys():
            own = self._worn[wording].count_in(texts, places[wording], number)
            is_known = is_known and len(own) == len(places[wording])
            counted += own
        if is_known:
            return b"", []
        for at in counted:
            texts[at] = wordings[at] = b""
        return b"\n".join(texts), wordings

    def _search(self, before: bytes, raw: bytes, after: bytes, number: int, wordings: list[bytes]) -> None:
        block, after = lines.unwrap(raw), lines.unwrap(after[:_CONTEXT_BYTES])
        letters = _letters(block + after[: lines.PIECE_BYTES])
        found = self._phrases.find_matches_as_indexes(letters, overlapping=True)
        if not found:
            self._harmless.add(wordings)
            return
        before = lines.unwrap(before[-_CONTEXT_BYTES:])
        earlier, own = lines.pieces(before, number - before.count(b"\n")), lines.pieces(block, number)
        pieces = earlier + own + lines.pieces(after, number + len(wordings) - 1)
        ends = list(itertools.accumulate(len(_letters(piece.raw)) for piece in own))
        hits: dict[int, dict[Reader, bytes]] = {}
        for phrase, start, end in found:
            if (at := bisect.bisect(ends, start)) < len(own):
                near = letters[
                    max(start - self._reach, ends[at - 1] if at else 0) : min(end + self._reach, ends[at])
                ]
                hits.setdefault(at, {}).update(
                    dict.fromkeys(self._readers[phrase], near.translate(None, _HEXADECIMAL))
                )
        by_line: dict[int, list[_Message]] = {}
        for at in sorted(hits):
            said = gist.of_sizes([own[at].raw])[0], gist.of_a_status([own[at].raw])[0]
            for reader, near in hits[at].items():
                message = self._read(reader, Passage(pieces, len(earlier) + at), (reader.read, near, said))
                by_line.setdefault(own[at].number - number, []).append(message)
        self._remember(raw.split(b"\n"), wordings, by_line)

    def _remember(
        self, texts: list[bytes], wordings: list[bytes], by_line: dict[int, list[_Message]]
    ) -> None:
        telling = {wordings[at] for at in by_line}
        self._harmless.add(set(wordings) - telling)
        if len(self._worn) > _MOST_MESSAGES_REMEMBERED:
            self._worn.clear()
        for at, messages in by_line.items():
            is_worn = all(message.readings == _READINGS_OF_A_MESSAGE for message in messages)
            if not is_worn or len(wordings[at]) > 4 * KIB:
                continue
            sightings = [*filter(None, dict.fromkeys(message.sighting for message in messages))]
            has_a_status = gist.has_a_status(texts[at])
            if has_a_status or any(not each.seen.kind.startswith("fact.") for each in sightings):
                look = gist.of_a_status if has_a_status else gist.of_sizes
                worn = self._worn.setdefault(wordings[at], _Worn(look, {}))
                worn.sightings[look([texts[at]])[0]] = sightings
            elif wordings[at] not in self._worn:
                self._harmless.add([wordings[at]])

    def _read(self, reader: Reader, passage: Passage, key: object) -> _Message:
        if len(self._messages) > _MOST_MESSAGES_REMEMBERED:
            self._messages.clear()
            self._reach //= 4  # an id or a name makes each line a new message
        message = self._messages.get(key) or self._messages.setdefault(key, _Message())
        if message.readings < _READINGS_OF_A_MESSAGE:
            message.readings += 1
            seen = reader.read(passage)
            message.sighting = seen and self._sighted(seen, passage)
        if message.sighting and passage.number > message.sighting.last_line:
            message.sighting.count += 1
            message.sighting.last_line = passage.number
        return message

    def _sighted(self, seen: Seen, passage: Passage) -> Sighting:
        if known := self._by_kind.get(seen.kind, {}).get(seen):
            return known
        quote = passage.whole_lines if self._whole_lines else passage.quote
        # A process may be killed long after its last line, so an ending has only its own line's time.
        time = passage.time(before=40 if seen.role == "error" else 0)
        return self._keep(Sighting(seen, quote, self._log, passage.number, passage.number, time))

    def _find_shapes(self, block: bytes, number: int) -> None:
        text, start = lines.unwrap(block).decode("utf-8", "ignore"), 0
        for shape in shapes.printed(text):
            if shape.clue:
                number, start = number + text.count("\n", start, shape.start), shape.start
                seen = Seen(shape.clue, value=shape._replace(start=0))
                sighting = self._keep(Sighting(seen, str(shape), self._log, number, number))
                sighting.last_line = max(sighting.last_line, number)

    def _keep(self, sighting: Sighting) -> Sighting:
        of_kind = self._by_kind.setdefault(sighting.seen.kind, {})
        if sighting.seen not in of_kind and len(of_kind) >= _MOST_SIGHTINGS_OF_A_KIND:
            of_kind.popitem()  # the first ones stay, and the latest
        return of_kind.setdefault(sighting.seen, sighting)


def _wordings(block: bytes) -> list[bytes]:
    return block.translate(None, _NOT_OF_A_WORDING).split(b"\n")


def _letters(text: bytes) -> bytes:
    return text.translate(_LOWER, _NOT_LETTERS)
