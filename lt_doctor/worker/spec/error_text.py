"""MXNet's errors, cut down to what they say."""

import re

_MOST_CHARACTERS = 500


def short_error(error: object) -> str:
    """Return an error of MXNet's on one line, without its time, source file and stack."""
    text = re.sub(r"^(MXNetError|Exception): ", "", str(error)).split("Stack trace")[0]
    stack = r"(\w+: )?Traceback|\s+(File |\[bt\])"
    lines = [line for line in text.splitlines() if not re.match(stack, line)]
    noise = r"\[\d\d:\d\d:\d\d\] \S+:\d+: |MXNetError: |Error in operator \S+: "
    said = " ".join(re.sub(noise, "", " ".join(lines)).split())
    if len(said) <= _MOST_CHARACTERS:
        return said
    return said[:_MOST_CHARACTERS].rsplit(" ", 1)[0] + " ..."  # between words, so that no number is cut
