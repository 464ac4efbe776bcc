"""The attributes of a world's objects, as categories, for the measures of compositionality.

They come from the true values, before any noise. A channel is an attribute, except that

- neighbouring channels of 0 and 1, of which each object has just one, are one attribute (one-hot);
- channels that sort the objects into the same classes are one, as the three of a colour are;
- a channel with many values is cut into quarters, since a measurement has no categories of its own;
- a channel that never varies is none.
"""

import numpy as np

from lexcore._utils.arrays import Floats, Ints

MAX_CATEGORIES = 32  # A channel with more values is a measurement.
QUARTILES = (0.25, 0.5, 0.75)
LACKING = -1.0  # A missing value is a category of its own.


def attributes_of(world: Floats) -> Ints:
    """Each object's value of each attribute, numbered from 0, of shape (objects, attributes).

    `world` has shape (objects, channels), with NaN where an object lacks a channel.
    """
    distinct: dict[bytes, Ints] = {}
    channel = 0
    while channel < world.shape[1]:
        width = _one_hot_width(world[:, channel:])
        if width > 1:
            code = world[:, channel : channel + width]
            classes = _numbered(np.where(np.isnan(code[:, 0]), LACKING, code.argmax(axis=1)))
        else:
            classes = _numbered(_categories(world[:, channel]))
        if classes.any():
            distinct[classes.tobytes()] = classes
        channel += width
    return np.array(list(distinct.values()), np.int64).reshape(-1, len(world)).T


def _one_hot_width(channels: Floats) -> int:
    """Return how many of the leading `channels` form a one-hot code, or 1 if they form none.

    `channels` has shape (objects, channels). In a one-hot code, each object has a 1 on exactly one
    channel and 0 on the others, or else lacks them all and has NaN.
    """
    lacking = np.isnan(channels[:, 0])
    ones = np.zeros(np.count_nonzero(~lacking))
    for width, column in enumerate(channels.T, 1):
        values = column[~lacking]
        ones += values
        is_binary = ((values == 0) | (values == 1)).all() and np.isnan(column[lacking]).all()
        if not is_binary or (ones > 1).any():
            break
        if ones.all():
            return width
    return 1


def _categories(values: Floats) -> Floats:
    """Turn one channel's `values`, of shape (objects,), into a category for each object.

    Values that are few and recur are their own categories. Otherwise each becomes the number of its
    quartile, from 0 to 3. NaN becomes `LACKING`.
    """
    lacking = np.isnan(values)
    known = values[~lacking]
    if len(np.unique(known)) > min(MAX_CATEGORIES, len(known) // 2):
        values = np.digitize(values, np.quantile(known, QUARTILES)).astype(float)
    return np.where(lacking, LACKING, values)


def _numbered(labels: Floats | Ints) -> Ints:
    """Replace each object's label by a number from 0, in the order of first appearance.

    Two channels that sort the objects into the same classes then give the same array.
    """
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[codes])
