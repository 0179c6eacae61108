"""The Dependencies panel and its diagram."""
