"""Streaming accumulators behind a summary."""
