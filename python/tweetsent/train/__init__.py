"""Training, which needs the `train` extra. Its only product is a model directory."""

try:
    import emoji  # noqa: F401
    import onnx  # noqa: F401
    import safetensors  # noqa: F401
    import torch  # noqa: F401
    import transformers  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"tweetsent.train needs {error.name}. Install tweetsent with its `train` extra, "
        'as in: pip install ".[train]"',
        name=error.name,
    ) from error

from tweetsent.train.comparison.results import Comparison
from tweetsent.train.comparison.runner import compare
from tweetsent.train.config import Schedule
from tweetsent.train.fit import fit
from tweetsent.train.importer import import_model
from tweetsent.train.networks.classical import Classic
from tweetsent.train.networks.cnn import CnnShape
from tweetsent.train.networks.layers import Conv, Gru, Lstm
from tweetsent.train.networks.presets import PRESETS
from tweetsent.train.networks.sequential import Network
from tweetsent.train.tasks import Task

__all__ = [
    "PRESETS",
    "Classic",
    "CnnShape",
    "Comparison",
    "Conv",
    "Gru",
    "Lstm",
    "Network",
    "Schedule",
    "Task",
    "compare",
    "fit",
    "import_model",
]
