"""Between chances and logits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Doubles = NDArray[np.float64]

SUREST = 1e-9


def chance_of(logit: Doubles) -> Doubles:
    return 0.5 + 0.5 * np.tanh(logit / 2)


def logit_of(chance: NDArray[Any]) -> Doubles:
    bounded = chance.astype(np.float64).clip(SUREST, 1 - SUREST)
    return np.log(bounded / (1 - bounded))
