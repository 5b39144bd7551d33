"""Turns a failed job's log or JUnit report into its failures. It reads no file and no API."""

from trunkwright.failures._junit import MAX_REPORT_BYTES, read_junit
from trunkwright.failures._log import MAX_LOG_BYTES, checked_out
from trunkwright.failures._model import Failure, Gap, JobFailures, Kind, gravest
from trunkwright.failures._patches import PATCH_MARK, Patch, patch_lines, read_patches
from trunkwright.failures._read import read_annotations, read_log
from trunkwright.failures._script import is_housekeeping

__all__ = [
    "Failure",
    "Gap",
    "JobFailures",
    "Kind",
    "MAX_LOG_BYTES",
    "MAX_REPORT_BYTES",
    "PATCH_MARK",
    "Patch",
    "checked_out",
    "gravest",
    "is_housekeeping",
    "patch_lines",
    "read_annotations",
    "read_junit",
    "read_log",
    "read_patches",
]
