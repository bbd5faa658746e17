"""The messages that people report, in the wordings of MXNet 0.7 to 2.0, and what each one means."""

from . import arithmetic, build_facts, crashes, gpus, installs, memories, sparse

READERS = tuple(
    reader
    for family in (arithmetic, sparse, memories, gpus, crashes, installs, build_facts)
    for reader in family.READERS
)
