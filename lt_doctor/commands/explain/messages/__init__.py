"""The messages that people report, in the wordings of MXNet 0.7 to 2.0, and what each one means."""

from . import arithmetic, build_facts, crashes, gpus, installs, out_of_memory, sparse

MATCHERS = tuple(
    matcher
    for family in (arithmetic, sparse, out_of_memory, gpus, crashes, installs, build_facts)
    for matcher in family.MATCHERS
)
