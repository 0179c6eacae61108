"""Breakpoints, watches and bookmarks, and the search for cases."""
