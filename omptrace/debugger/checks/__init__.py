"""Automatic checks of a model or a trace."""

from omptrace.debugger.checks.findings import Finding, Kind, Limits, Report
from omptrace.debugger.checks.running import check, run_checks
from omptrace.debugger.jobs import Progress

__all__ = ["Finding", "Kind", "Limits", "Progress", "Report", "check", "run_checks"]
