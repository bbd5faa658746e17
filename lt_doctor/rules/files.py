"""Faults of the files that a job reads."""

from __future__ import annotations

from .cause import Family

FAMILY = Family()

DAMAGED = FAMILY.cause(
    "file.damaged",
    "A file is cut short, damaged or of another format",
    "MXNet could open a parameter, symbol, record or image file, but could not read what is in it. Most "
    "often a download or a save was interrupted, or a web page or a Git LFS pointer was saved in its place.",
    ("Compare the file's size and checksum with the original's, and copy or download it again.",),
)
INACCESSIBLE = FAMILY.cause(
    "file.inaccessible",
    "MXNet cannot open a file",
    "The file or its folder does not exist, the job may not read or write it, or it lies in a store, such "
    "as S3 or HDFS, that this build of MXNet cannot reach.",
    (
        "Check the path and its permissions. A relative path starts from the job's working folder, and a "
        "checkpoint's prefix and epoch stand for PREFIX-symbol.json and PREFIX-0007.params.",
    ),
)
