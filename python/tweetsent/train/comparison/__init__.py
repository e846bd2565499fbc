"""Trains several models on one split and compares them."""
