"""The Source panel and its text view."""
