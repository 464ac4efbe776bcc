"""Arrays as text, in pieces that each fit a journal's note."""

import json
from collections.abc import Mapping

import numpy as np

from lexbridge.recorder.journal import MAX_BYTES
from lexcore._utils.arrays import Quantity

PIECE = MAX_BYTES // 8


def pieces_of(arrays: Mapping[str, Quantity]) -> list[str]:
    plain = {n: (v.tolist(), v.dtype.str, v.shape, unit) for n, (v, unit) in arrays.items()}
    text = json.dumps(plain)
    return [text[at : at + PIECE] for at in range(0, len(text), PIECE)]


def arrays_from(text: str) -> dict[str, Quantity]:
    """`text` is the pieces, joined. If one is lost, that is a `ValueError`."""
    return {
        name: Quantity(np.array(values, dtype).reshape(shape), unit)
        for name, (values, dtype, shape, unit) in json.loads(text).items()
    }
