"""Arrays as text, in pieces that each fit a journal's note."""

import json
from collections.abc import Mapping

import numpy as np

from lexbridge.recorder.journal import MAX_BYTES
from lexcore._utils.arrays import Quantity

PIECE_CHARACTERS = MAX_BYTES // 8


def pieces_of(arrays: Mapping[str, Quantity]) -> list[str]:
    """Write `arrays` as JSON, and return that text in pieces of `PIECE_CHARACTERS` at most.

    `arrays` maps each name to a `Quantity`, which is a pair of a NumPy array and its unit.
    """
    plain = {
        name: (values.tolist(), values.dtype.str, values.shape, unit)
        for name, (values, unit) in arrays.items()
    }
    text = json.dumps(plain)
    return [text[at : at + PIECE_CHARACTERS] for at in range(0, len(text), PIECE_CHARACTERS)]


def arrays_from(text: str) -> dict[str, Quantity]:
    """Read the arrays back from their pieces, joined as `text`. A lost piece is a `ValueError`."""
    return {
        name: Quantity(np.array(values, dtype).reshape(shape), unit)
        for name, (values, dtype, shape, unit) in json.loads(text).items()
    }
