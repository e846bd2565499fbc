"""This process's resident memory. Linux only."""

import re
from pathlib import Path


def read_resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def reset_peak():
    """Starts the peak, VmHWM, again from the present size, and returns that."""
    Path("/proc/self/clear_refs").write_text("5")
    return read_resident_bytes("VmRSS")
