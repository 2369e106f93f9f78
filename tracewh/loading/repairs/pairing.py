"""Pair two sets of things, where evidence only rules pairs out."""

import numpy as np

from tracewh.formats.arrays import Mask


def forced_pairs(possible: Mask) -> dict[int, int]:
    """Return the column of each row that has only one, once those of other such rows are gone.

    >>> forced_pairs(np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]], bool))
    {1: 0, 0: 1}
    """
    possible = possible.copy()
    pairs: dict[int, int] = {}
    while True:
        sole = possible & (possible.sum(axis=1) == 1)[:, None]
        rows, columns = np.nonzero(sole & (sole.sum(axis=0) == 1))
        if not len(rows):
            return pairs
        pairs |= dict(zip(rows.tolist(), columns.tolist(), strict=True))
        possible[:, columns] = False
