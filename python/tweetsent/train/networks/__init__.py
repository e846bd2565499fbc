"""The PyTorch networks and the classical models."""
