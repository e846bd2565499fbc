"""`SavedTensor`: one parameter as a model directory stores it, in either format."""

from typing import NamedTuple

import numpy as np
import torch

from tweetsent.utils.typing import Array


class SavedTensor(NamedTuple):
    values: Array
    scales: Array | None = None
    """For int8 `values`: factors that broadcast to their shape."""
    transposed: bool = False

    def decode(self, *, dither: bool) -> torch.Tensor:
        """Return the parameter. `dither` is as for `load_network`."""
        values = self.values
        if self.scales is not None:
            if dither:
                # The embedding of padding is a row of zeros, and must stay so.
                noise = torch.rand(values.shape).numpy() - np.float32(0.5)
                values = values + noise * values.any(1, keepdims=True)
            values = values * self.scales
        return torch.tensor(values.T if self.transposed else values)
