"""The start page, the tour, lessons and predictions."""
