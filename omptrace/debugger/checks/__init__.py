"""Automatic checks of a model or a trace."""

from omptrace.debugger.checks.findings import Finding, Kind, Limits, Progress, Report
from omptrace.debugger.checks.running import check, run_checks

__all__ = ["Finding", "Kind", "Limits", "Progress", "Report", "check", "run_checks"]
