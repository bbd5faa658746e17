"""Faults in a job's own values."""

from __future__ import annotations

from .cause import Family

FAMILY = Family()
