"""Runs ONNX graphs on the CPU or a GPU. onnxruntime is imported when the first session opens."""

import os

# onnxruntime's Linux wheels report usage to Microsoft unless this is set before their import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
