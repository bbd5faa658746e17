"""The messages that people report, in the wordings of MXNet 0.7 to 2.0, and what each one means."""

from . import (
    arithmetic,
    build_facts,
    crashes,
    cuda_libraries,
    dtypes,
    files,
    gpus,
    indices,
    installs,
    kvstore,
    out_of_memory,
    refusals,
    sparse,
)

MATCHERS = (
    *arithmetic.MATCHERS,
    *sparse.MATCHERS,
    *out_of_memory.MATCHERS,
    *gpus.MATCHERS,
    *cuda_libraries.MATCHERS,
    *crashes.MATCHERS,
    *installs.MATCHERS,
    *files.MATCHERS,
    *dtypes.MATCHERS,
    *indices.MATCHERS,
    *kvstore.MATCHERS,
    *refusals.MATCHERS,
    *build_facts.MATCHERS,
)
