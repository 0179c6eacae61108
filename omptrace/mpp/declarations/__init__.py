"""The declarations of a model, and the values of its parameters."""
