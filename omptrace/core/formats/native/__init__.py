"""The native trace format: one Parquet file, described in docs/trace-formats.md."""

from omptrace.core.formats.native.reader import read_native
from omptrace.core.formats.native.writer import writing_native

__all__ = ["read_native", "writing_native"]
