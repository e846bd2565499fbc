"""Renders a report's tables as one HTML page."""
