"""The package's exception classes."""


class InputError(ValueError):
    """An input file or an argument is invalid.

    The message names parameters in backticks, as in "Name it with `column`". The command line
    prints each as its flag.
    """


class DeviceError(RuntimeError):
    """The GPU that was asked for cannot run the model."""


class UnknownModelError(ValueError):
    """A name is neither a bundled model nor a model directory."""


class ModelFolderError(ValueError):
    """A model directory is damaged, or was saved by a later release."""


class NewerFormatError(ValueError):
    """A file was saved by a later release."""
