"""Runs models and records what they do."""
