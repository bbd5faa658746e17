"""The place in a log where a phrase begins: matching patterns there, and quoting no more than they match."""

from __future__ import annotations

import bisect
import functools
import itertools
import re
from typing import Match, Pattern, Sequence

from . import lines
from .lines import Piece

_OPEN_BRACKET = re.compile(r"[(\[][^()\[\]]{0,60}$")
_WORDS_SIDE_BY_SIDE = re.compile(r"[\w)\]]\s+\w")
# What marks a line as a program's own report: an exception, a failed check, a logger's place in the source,
# or the fixed words of a shell, glibc, the kernel or a scheduler.
_OF_A_PROGRAM = re.compile(
    r"(?:Error|Exception|\berror|ERROR|what\(\))\s?:|Check failed|\.(?:cc|cu|cuh|h|cpp)(?::|\", line )\d"
    r"|\(core dumped\)|^(?:Segmentation fault|Illegal instruction|Floating point exception)(?:: \d+)?$"
    r"|^\w+\(\): |Kill(?:ed)? process \d|oom-kill:| ip:? ?[\da-f]+ sp|^TERM_MEMLIMIT: |OMP: Error #"
)
_MOMENT = re.compile(r"(?:(\d{4}[-/]\d\d[-/]\d\d)[T ])?(?<![\d:])([0-2]\d:[0-5]\d:[0-5]\d(?:[.,]\d+)?)")


class LogExcerpt:
    """The lines around a phrase. A match in them is quoted, so a pattern holds only a message's own words.

    Whatever else it has to step over is written `…`, which stands for up to 200 characters and is not
    quoted. That counts as a group, so such a pattern names the groups that it needs. A group named `code`
    holds an expression or a name. It is quoted unless it has words side by side, which are someone else's.
    """

    def __init__(self, among: Sequence[Piece], at: int) -> None:
        self._pieces, self._at = among, at
        self._quoted = range(at, at + 1)
        self.quote = ""
        self.before = self.after = ""  # the rest of the quote's lines

    @property
    def line(self) -> str:
        return lines.message(self._pieces[self._at].raw)

    def lines(self, before: int, after: int) -> list[str]:
        around = self._pieces[max(0, self._at - before) : self._at + after + 1]
        return [lines.message(piece.raw) for piece in around]

    def text(self, before: int, after: int) -> str:
        """Return the lines without any white space, so that the text is the same however it was wrapped."""
        return "".join(_without_spaces(self.lines(before, after)))

    def find(self, pattern: str, before: int = 2, after: int = 5) -> Match[str] | None:
        """Return a match in `text` that touches this line. Spaces in the pattern are ignored."""
        spaced, first = self.lines(before, after), max(0, self._at - before)
        parts = _without_spaces(spaced)
        ends = list(itertools.accumulate(map(len, parts)))
        for match in _compiled(pattern.replace(" ", "")).finditer("".join(parts)):
            start, last = (bisect.bisect(ends, at) for at in (match.start(), match.end() - 1))
            if start <= self._at - first <= last:
                self._quoted = range(first + start, first + last + 1)
                self._keep(match, spaced, parts)
                return match
        return None

    def search(self, pattern: str) -> Match[str] | None:
        """Return a match in this line as it stands, for a pattern that has to know where a word ends."""
        match = _compiled(pattern).search(self.line)
        if match:
            self._quoted = range(self._at, self._at + 1)
            self._cut(self.line, _quoted_spans(match))
        return match

    def _keep(self, match: Match[str], spaced: list[str], parts: list[str]) -> None:
        """Find the match again in the text that has its spaces, and quote it."""
        text = "\n".join(line + ";" * _has_separator(line, part) for line, part in zip(spaced, parts))
        offsets = [at for at, character in enumerate(text) if not character.isspace()]

        def spaced_span(start: int, end: int) -> tuple[int, int]:
            return offsets[start], offsets[end - 1] + 1

        code = text[slice(*spaced_span(*match.span("code")))] if match.groupdict().get("code") else ""
        left_out = ("gap", "code") if _WORDS_SIDE_BY_SIDE.search(code) else ("gap",)
        self._cut(text, [spaced_span(*span) for span in _quoted_spans(match, left_out)])

    def _cut(self, text: str, spans: list[tuple[int, int]]) -> None:
        self.quote = " ".join(text[slice(*spans[0])].split())
        for (_, end), (start, stop) in zip(spans, spans[1:]):
            between = " ... " if text[end:start].strip() else " " * (start > end)
            self.quote += between + " ".join(text[start:stop].split())
        self.before = text[: spans[0][0]].rpartition("\n")[2]
        self.after = text[spans[-1][1] :].partition("\n")[0]

    @property
    def number(self) -> int:
        return self._pieces[self._quoted[0]].number

    @property
    def is_fragment(self) -> bool:
        """Whether the quote stands in prose, in code or alone, with no mark of an error around it."""
        # The line before counts, since a message may be wrapped or begin below its source's place.
        around = self._pieces[max(0, self._quoted[0] - 1) : self._quoted[-1] + 1]
        texts = (read(piece.raw) for piece in around for read in (lines.whole, lines.message))
        return not any(map(_OF_A_PROGRAM.search, texts))

    @property
    def whole_lines(self) -> str:
        """The whole lines that hold the quote. Of a very long line, only the pieces that hold it count."""
        first, last = self._quoted[0], self._quoted[-1]
        start = first - (first > 0 and self._is_cut_after(first - 1))
        text = ""
        for at in range(start, last + 1 + self._is_cut_after(last)):
            text += self._pieces[at].raw.decode("utf-8", "ignore") + " " * (not self._is_cut_after(at))
        words = lines.whole(text.encode()).split()
        # Part of a word at a cut could be part of a secret, which redaction would no longer know for one.
        if start > 0 and self._is_cut_after(start - 1):
            words[:1] = ["..."]
        if self._is_cut_after(at):
            words[-1:] = ["..."]
        return " ".join(words)

    def _is_cut_after(self, at: int) -> bool:
        piece, following = self._pieces[at], self._pieces[at + 1 : at + 2]
        return len(piece.raw) == lines.PIECE_BYTES and any(each.number == piece.number for each in following)

    def time(self, before: int) -> tuple[str, str] | None:
        """Return the date and the time of day that this line gives, or else the latest line before it."""
        for piece in reversed(self._pieces[max(0, self._quoted[0] - before) : self._quoted[0] + 1]):
            if found := _MOMENT.search(lines.whole(piece.raw)):
                return found[1] or "", found[2].replace(",", ".")
        return None


@functools.lru_cache(maxsize=None)
def _compiled(pattern: str) -> Pattern[str]:
    gaps = itertools.count()
    return re.compile(re.sub("…", lambda _: f"(?P<gap{next(gaps)}>.{{0,200}}?)", pattern))


def _quoted_spans(match: Match[str], left_out: tuple[str, ...] = ("gap",)) -> list[tuple[int, int]]:
    """Return the spans of the match that lie outside the groups whose names begin with `left_out`."""
    gaps = (
        match.span(name) for name, text in match.groupdict().items() if text and name.startswith(left_out)
    )
    edges = [match.start(), *itertools.chain(*sorted(gaps)), match.end()]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if start < end]


def _without_spaces(spaced: list[str]) -> list[str]:
    """Remove the spaces, and put `;` between two lines' numbers unless they are inside brackets."""
    parts = ["".join(line.split()) for line in spaced]
    for at in range(1, len(parts)):
        if parts[at][:1].isdigit() and parts[at - 1][-1:].isdigit():
            parts[at - 1] += "" if _OPEN_BRACKET.search("".join(parts[max(0, at - 2) : at])) else ";"
    return parts


def _has_separator(line: str, part: str) -> bool:
    return part.endswith(";") and not line.endswith(";")
