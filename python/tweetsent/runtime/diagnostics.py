"""Inspects the installation: versions, devices, and conflicts between onnxruntime's two wheels."""

import platform
from dataclasses import dataclass
from importlib import metadata

from tweetsent import _core
from tweetsent.runtime.device import CUDA_SYSTEMS, get_install_command
from tweetsent.utils.parallel import get_default_thread_count

ONNXRUNTIME_WHEELS = ("onnxruntime", "onnxruntime-gpu")
PACKAGES = (*ONNXRUNTIME_WHEELS, "numpy", "pyarrow", "tokenizers", "torch")


@dataclass(frozen=True)
class Installation:
    """The result of `inspect_installation`."""

    properties: dict[str, str]
    """Versions and hardware, by name."""
    has_cuda_provider: bool
    """Whether onnxruntime was built with CUDA, which may still fail to start."""
    problems: list[str]
    """Each problem with its fix."""
    gpu_install_command: str | None
    """The command that adds CUDA, or `None` if it is present or this system cannot have it."""


def inspect_installation() -> Installation:
    """Return the installed versions, the available devices and any problems. No model is run."""
    from tweetsent.runtime import onnx_backend

    versions = {name: _get_installed_version(name) for name in PACKAGES}
    providers = onnx_backend.get_available_providers()
    has_cuda_provider = onnx_backend.CUDA_PROVIDER in providers
    install_command = get_install_command(onnx_backend.ONNXRUNTIME_VERSION)
    properties = {
        "tweetsent": _core.VERSION,
        "python": f"{platform.python_version()}, {platform.system()} {platform.machine()}",
        **{name: version or "not installed" for name, version in versions.items()},
        "SIMD for search": _core.Index.kernel(),
        "threads": str(get_default_thread_count()),
        "providers": ", ".join(providers),
    }
    problems = []
    if all(versions[name] for name in ONNXRUNTIME_WHEELS):
        conflict = (
            "onnxruntime and onnxruntime-gpu share their files, so upgrading or removing either "
            "breaks the other."
            if has_cuda_provider
            else "onnxruntime has overwritten onnxruntime-gpu, so there is no CUDA."
        )
        problems.append(f"{conflict} To fix it, run:\n  {install_command}")
    can_add_cuda = not has_cuda_provider and platform.system() in CUDA_SYSTEMS
    return Installation(
        properties, has_cuda_provider, problems, install_command if can_add_cuda else None
    )


def _get_installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
