"""The model directory on disk. It handles data only, and builds no encoder or index."""
