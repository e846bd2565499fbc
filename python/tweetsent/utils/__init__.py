"""Helpers with no knowledge of models or file formats."""
