"""Fits a regularized head on a frozen network, with no PyTorch, as an ordinary model directory."""

from tweetsent.heads.fit import fit_head

__all__ = ["fit_head"]
