"""The timeline: `plot` draws any journal, and `panel` ties it to the controller."""
