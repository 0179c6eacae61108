"""Reads a journal: the cursor, the calendar at it, and explanations."""
