"""Faults of the files that a job reads."""

from __future__ import annotations

from .cause import Family

FAMILY = Family()
