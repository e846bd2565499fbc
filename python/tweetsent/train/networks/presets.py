"""The named architectures. Each is data, so a new one from a paper is one entry."""

from tweetsent.errors import InputError
from tweetsent.train.networks.classical import CLASSIFIERS, Classic
from tweetsent.train.networks.cnn import CnnShape
from tweetsent.train.networks.layers import Conv, Gru, Lstm
from tweetsent.train.networks.sequential import Network

type ArchitectureSpec = CnnShape | Network | Classic

_LAST, _MAX, _ATTENTION = ("last",), ("max",), ("attention",)
_BILSTM = Lstm(64, bidirectional=True)

PRESETS: dict[str, ArchitectureSpec] = {
    "cnn": CnnShape(),
    "gru": Network(64, (Gru(64, bidirectional=True),), ("max", "mean"), (64,)),
    "mlp": Network(256, (), ("counts",), (64,), dropout=0.5, vocabulary=10_000),
    "dense": Network(100, head=(32,)),
    "dense-2": Network(100, head=(64, 32)),
    "conv": Network(100, (Conv(64),), _MAX),
    "conv-2": Network(100, (Conv(64), Conv(64)), _MAX),
    "lstm": Network(100, (Lstm(64),), _LAST),
    "lstm-2": Network(100, (Lstm(64), Lstm(64)), _LAST),
    "lstm-3": Network(300, (Lstm(64),) * 3, _LAST, embedding_dropout=0.3),
    "lstm-64-32": Network(100, (Lstm(64), Lstm(32)), _LAST, (32,)),
    "bilstm": Network(100, (_BILSTM,), _LAST),
    "bilstm-2": Network(100, (_BILSTM, _BILSTM), _LAST),
    "bilstm-64-32": Network(100, (_BILSTM, Lstm(32, bidirectional=True)), _LAST, (32,)),
    "decr": Network(100, (Gru(64, bidirectional=True), Conv(64, (3, 4, 5))), _ATTENTION),
    "decr-lstm": Network(100, (_BILSTM, Conv(64, (3, 4, 5))), _ATTENTION),
    **{name: Classic(name) for name in CLASSIFIERS},
}


def resolve_architecture(arch: str | ArchitectureSpec) -> ArchitectureSpec:
    """Return the preset that `arch` names, or `arch` itself if it is a specification."""
    spec = PRESETS.get(arch) if isinstance(arch, str) else arch
    if not isinstance(spec, CnnShape | Network | Classic):
        raise InputError(
            f"`arch` must be one of {', '.join(PRESETS)}, got {arch!r}. "
            "For a transformer, pass `base`, as in `base='bert'`."
        )
    return spec
