"""The report: the values that every part shares, their JSON form both ways, and its schema."""

from .facts import Facts as Facts
from .values import FAULTS as FAULTS
from .values import SCHEMA_VERSION as SCHEMA_VERSION
from .values import SEVERITIES as SEVERITIES
from .values import Basis as Basis
from .values import Confidence as Confidence
from .values import Finding as Finding
from .values import Fixed as Fixed
from .values import Level as Level
from .values import Limit as Limit
from .values import Measured as Measured
from .values import Outcome as Outcome
from .values import ProbeResult as ProbeResult
from .values import Remedy as Remedy
from .values import Report as Report
from .values import Severity as Severity
from .values import SkipReason as SkipReason
from .values import to_json as to_json
