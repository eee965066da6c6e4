"""The nonconformity score, for arrays and for the kernels alike.

Numba's cache does not notice a change here: touch kernels.py after one.
"""

from typing import Any

import numpy as np


def nonconformity(same: Any, same_count: Any, other: Any, other_count: Any) -> Any:
    """Eq. 6, from the sum and the number of the nearest distances to each side.

    docs/method.md settles the edge cases. They take no branch, so that arrays can pass too.
    """
    tied = (same == 0) & (other == 0)  # 0 / 0 is 1
    alone = same_count == 0  # gives infinity
    ratio = (same + tied * same_count + alone) / (other + tied * other_count)
    return np.fmax(ratio * (other_count / same_count), 0.0)  # with no other label, NaN becomes 0
