"""Lessons, predictions, progress and handouts. Every answer is read from a journal."""
