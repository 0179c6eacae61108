"""The model API: what a modeller declares, and what those declarations resolve to."""
