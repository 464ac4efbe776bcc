"""A partner whose readings are only the input's again: exactly, or rounded or in other units.

A copy passes every test of the words, since it is in step and shares even the noise. The values'
correlation cannot tell it from a second sensor, but the steps from row to row can: a copy rises
and falls with its original every time, and two sensors do not, because each has noise of its own.

`a` is the input's recording, and `b` the partner's. Row `rows_a[n]` of `a` is of the same moment as
row `rows_b[n]` of `b`. A sensor is one channel of a recording, or one beam of its scans.
"""

import numpy as np

from lexcore._utils.arrays import Array, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.perception.views.channels import sensing_channels
from lexcore.recording import Recording

SAMPLE_ROWS = 300
"""The most rows in which an exact copy is sought."""
MIN_DISTINCT = 20
"""A sensor with fewer different values in those rows might equal another by chance."""
SAMPLE_STEPS = 1000
"""The most steps from row to row in which an inexact copy is sought."""
MIN_STEPS_EACH_WAY = 25
"""A sensor that hardly ever rises, or hardly ever falls, goes with any other such, as clocks do."""
SAME_STEPS_SHARE = 0.995
"""The share of its steps in which a copy goes with its original. Neighbouring beams reach 98%."""


def refuse_exact_copy(a: Recording, b: Recording, rows_a: Ints, rows_b: Ints) -> None:
    """Raise an error if a sensor of the partner `b` has the very readings of one of `a`.

    Row `rows_a[n]` of `a` is of the same moment as `rows_b[n]` of `b`.
    """
    few = slice(None, None, len(rows_a) // SAMPLE_ROWS + 1)
    own, other = _by_values(a, rows_a[few]), _by_values(b, rows_b[few])
    if shared := [name for values, name in other.items() if values in own]:
        raise LexcoreError(
            f"the partner {b.name} has the very readings of the input in {shared[0]}, so the "
            "agents would agree about noise; drop what both have, or give one input alone"
        )


def find_copy(a: Recording, b: Recording, rows_a: Ints, rows_b: Ints) -> tuple[str, str] | None:
    """Return the names of a sensor of `a` and of its copy in `b`, or None if there is none.

    A rounded copy often stands still, so only the steps of the sensor that has fewer count.
    """
    starts = np.arange(len(rows_a) - 1)[:: len(rows_a) // SAMPLE_STEPS + 1]
    names_a, steps_a = _signs_of_steps(a, rows_a[starts], rows_a[starts + 1])
    names_b, steps_b = _signs_of_steps(b, rows_b[starts], rows_b[starts + 1])
    if not (names_a and names_b):
        return None
    counts = np.minimum.outer(np.abs(steps_a).sum(axis=0), np.abs(steps_b).sum(axis=0))
    # A step together adds 1 and one against takes 1 away. A copy may have the opposite sign.
    same = (1 + np.abs(steps_a.T @ steps_b) / counts) / 2
    if same.max() <= SAME_STEPS_SHARE:
        return None
    own, other = np.unravel_index(same.argmax(), same.shape)
    return names_a[own], names_b[other]


def _signs_of_steps(recording: Recording, before: Ints, after: Ints) -> tuple[list[str], Floats32]:
    """Return the names of the sensors that often rise and often fall, and the signs of their steps.

    Step n goes from row `before[n]` of `recording` to row `after[n]`. The signs are
    (steps, those sensors): 1 for a rise, -1 for a fall, and 0 for no change or a missing reading.
    """
    old, new = _sensors(recording, before), _sensors(recording, after)
    signs = {}
    for name in old:
        known = np.isfinite(old[name]) & np.isfinite(new[name])
        rises, falls = known & (new[name] > old[name]), known & (new[name] < old[name])
        if min(rises.sum(), falls.sum()) >= MIN_STEPS_EACH_WAY:
            signs[name] = rises.astype(np.float32) - falls
    return list(signs), np.array(list(signs.values())).T


def _by_values(recording: Recording, rows: Ints) -> dict[bytes, str]:
    """Return the sensors' names, keyed by the bytes of their readings at the numbered `rows`.

    So sensors with the very same readings have the same key. Those with fewer than `MIN_DISTINCT`
    different values are left out.
    """
    return {
        values.astype(np.float32).tobytes(): name
        for name, values in _sensors(recording, rows).items()
        if len(np.unique(values)) >= MIN_DISTINCT
    }


def _sensors(recording: Recording, rows: Ints) -> dict[str, Array]:
    """Return the readings of each channel and beam in the numbered `rows`, by its name."""
    columns = {name: recording.channels[name].values[rows] for name in sensing_channels(recording)}
    if recording.scans is not None:
        columns |= {f"beam {n}": beam for n, beam in enumerate(recording.scans.ranges[rows].T)}
    return columns
