"""Data augmentation for the student models. `pipeline` applies all of it."""
