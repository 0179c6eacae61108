"""The simulation core: journal, engine, formats and replay. Imports no Qt."""
