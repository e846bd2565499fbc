"""Loaded models and their results."""
