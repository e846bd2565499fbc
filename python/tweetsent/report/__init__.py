"""Aggregates over a whole collection of posts, as tables and as one HTML page."""

from tweetsent.report.summary import Summary, summarise

__all__ = ["Summary", "summarise"]
