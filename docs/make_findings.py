"""Print docs/findings.md from the rules' own words: `python docs/make_findings.py > docs/findings.md`."""

import re
import sys

from lt_doctor.rules.registry import CAUSES

HEAD = """\
# Findings

A **finding** is one cause of trouble. A report's advice is more exact than this page's, since it names
your interpreter, your sizes and the cures that were verified on your box. `python docs/make_findings.py`
prints this page."""


def escape(text):
    """Markdown's marks are plain text, except in `code`."""
    parts = re.split(r"(`[^`]*`)", text)
    return "".join(part if part.startswith("`") else re.sub(r"([*<|\[]|__)", r"\\\1", part) for part in parts)


def describe(cause):
    cures = escape(" ".join(cause.cures))
    return f"**`{cause.id}`: {escape(cause.title)}.**\n{escape(cause.about)}\n*Cure:* {cures}"


def page():
    families = {}
    for cause in CAUSES.values():
        families.setdefault(cause.id.partition(".")[0], []).append(cause)
    blocks = [HEAD]
    for family, causes in families.items():
        blocks += [f"## {family}", *map(describe, causes)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
