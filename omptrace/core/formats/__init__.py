"""Trace files: reading and writing OpenM++'s three text styles and the native format."""
