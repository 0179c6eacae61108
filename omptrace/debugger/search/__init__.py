"""Searches many cases for a condition, without keeping their journals."""
