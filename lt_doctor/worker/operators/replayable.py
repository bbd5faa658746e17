"""Which calls of a recording are made again. A recording may be a stranger's, so few are trusted.

Some operators run Python, read a file, take the address of a function or hold a graph of their own, and
a build may add more. So only those are made that have an entry in the table, and are known to do nothing
but compute.
"""

import enum
import re

from ..spec.call import Call
from .entry import Trait
from .table import lookup

# Attributes are written into the code of cures and of scripts. With no quote, and no name beside a
# bracket, one can neither call a function nor name a folder.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_WORDS = re.compile(r"[A-Za-z0-9_.,+> -]*")
_NUMBER_OR_FLAG = re.compile(r"None|True|False|inf|nan|[0-9.]+(e[-+]?[0-9]+|L)?")
_PUNCTUATION = re.compile(r"[][(), -]*")


class Treatment(enum.Enum):
    MADE = enum.auto()
    # The others keep their recorded results.
    RANDOM = enum.auto()
    DECODING = enum.auto()  # it would hand a stranger's bytes to an image library
    UNTRUSTED = enum.auto()


def treatment(call: Call) -> Treatment:
    entry = lookup(call.operator)
    is_known = entry.names and Trait.READS_A_FILE not in entry.traits
    if not (is_known and all(_is_plain(*pair) for pair in call.attributes.items())):
        return Treatment.UNTRUSTED
    if Trait.DECODES in entry.traits:
        return Treatment.DECODING
    try:
        return Treatment.RANDOM if entry.is_random(call) else Treatment.MADE
    except (ValueError, TypeError, LookupError):  # MXNet says what is wrong with its attributes
        return Treatment.MADE


def _is_plain(name: str, text: str) -> bool:
    is_plain = _WORDS.fullmatch(text) or _PUNCTUATION.fullmatch(_NUMBER_OR_FLAG.sub("", text))
    return bool(_NAME.fullmatch(name) and name != "ctx" and is_plain)
