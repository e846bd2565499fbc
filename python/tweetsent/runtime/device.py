"""Device names, and the command that installs GPU support."""

import re
import sys

CPU, AUTO = "cpu", "auto"
# onnxruntime-gpu has no wheel for macOS.
CUDA_SYSTEMS = ("Linux", "Windows")


def parse_device_index(device: str) -> int | None:
    """Return the index of the GPU that `device` may use, or `None` for the CPU."""
    match = isinstance(device, str) and re.fullmatch(r"auto|cpu|cuda(?::([0-9]{1,4}))?", device)
    if not match:
        raise ValueError(f"device={device!r} must be 'auto', 'cpu', 'cuda' or like 'cuda:1'.")
    return None if device == CPU else int(match[1] or 0)


def get_install_command(version: str) -> str:
    """The CPU and GPU wheels write the same files, so both are uninstalled first."""
    pip = f'"{sys.executable}" -m pip' if " " in sys.executable else f"{sys.executable} -m pip"
    return (
        f"{pip} uninstall -y onnxruntime onnxruntime-gpu && "
        f'{pip} install "onnxruntime-gpu[cuda,cudnn]=={version}"'
    )
