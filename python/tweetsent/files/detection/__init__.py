"""Infers a file's dialect, header, platform, text column and dates."""
