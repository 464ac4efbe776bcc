"""What is stored of two trained agents: all that naming, the dictionary and the pictures need.

A view is the vector of features that an agent makes of its readings at one moment. `seen` has both
agents' views, and the numbered pairs of them that are of one moment or one place. `own` is one
agent's views, with the recordings and rows that they came from. A trained `agent` puts each view in
a numbered category, and `agent.words` has each category's word. Words are integers, and `words` are
those that agent a says, in rising order.

Poses have shape (rows, 3): x and y in metres, and heading in radians. A `Quantity` is an array with
its unit. A `condition` holds the measures and arrays of one learner's trials.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints, Quantity
from lexcore.experiments.places.dataset import Label, PairedViews, ViewSet
from lexcore.experiments.places.positions import Deferred, known_poses
from lexcore.learners.base import Agent, AgentPair
from lexcore.motion.poses import compose
from lexcore.perception.outliers import packed
from lexcore.perception.views.kinds import Place, Sectors
from lexcore.perception.views.places import place_views
from lexcore.perception.views.sectors import bearings_of, ranges_of, sector_views
from lexcore.recording import Recording
from lexcore.result import Condition

PICTURE_CELLS = 48
"""The cells across the picture of a word's typical place."""
PICTURE_VIEWS = 8
"""The views that are averaged into that picture."""
SIDES_RADIANS = np.radians([80, 0, -80])
"""Left, ahead and right: the directions whose distances the dictionary gives for each word."""
SIDE_TOLERANCE_RADIANS = np.radians(30)
"""A beam must point this near to one of those directions to stand for it."""


@dataclass(frozen=True)
class WallConfig:
    """The thresholds by which walls are drawn from the ends of beams."""

    cell_metres: float = 0.1  # The ends are counted in squares of this side.
    max_range_metres: float = 6.0  # Longer beams are left out.
    min_hits: int = 3  # A square in which so many beams ended is a wall.
    max_beams: int = 45  # The most beams of one scan that are used.
    max_scans: int = 4000  # The most scans that are used.


WALLS = WallConfig()


def stored_arrays(
    agents: AgentPair, tested: AgentPair, seen: PairedViews, test: Ints
) -> dict[str, Quantity]:
    """Collect the arrays that a run stores of one trial, by name.

    `tested` are the agents who were tested on the pairs of views numbered `test`. The stored
    `agents` are the same, or others who have learned from the test views too.

    The arrays hold both words and the origin of each pair (`views/`), each word's share, agreement
    and typical view (`dictionary/`), the agents, their learning curves and their sensors. Where the
    recordings allow it, they also hold the counts of labels, the views' poses and the walls.
    """
    a, b, curves = agents
    first, second = seen.pairs
    seen_a, seen_b = seen.perceived(a, b)
    said, heard = a.words[seen_a], b.words[seen_b]
    words, counts = np.unique(said, return_counts=True)
    sources, rows = seen.a.origins()
    arrays = {
        "views/word_a": Quantity(said, "1"),
        "views/word_b": Quantity(heard, "1"),
        "views/test": Quantity(np.isin(np.arange(len(said)), test), "1"),
        "views/recording": Quantity(sources[first], "1"),
        "views/row": Quantity(rows[first], "row"),
        "views/stretch": Quantity(seen.stretch, "1"),
        "dictionary/word": Quantity(words, "1"),
        "dictionary/share": Quantity(counts / len(said), "1"),
        "dictionary/agreement": Quantity(_agreement(tested, seen, test, said[test], words), "1"),
        **a.arrays("agents/a"),
        **b.arrays("agents/b"),
        **{f"curves/{name}": curve for name, curve in curves.items()},
    }
    arrays |= _own_arrays(seen.a, a, seen_a, first, words)
    if seen.b is not seen.a:
        of_b = _own_arrays(seen.b, b, seen_b, second, words)
        arrays |= {f"partner/{name}": array for name, array in of_b.items()}
    if all(each.scans for each in seen.a.recordings) and not seen.a.viewer.channels:
        sides = np.concatenate(list(map(_side_ranges, seen.a.recordings, seen.a.rows)))[first]
        medians = [np.quantile(sides[said == word], 0.5, axis=0, method="lower") for word in words]
        arrays["dictionary/sides"] = Quantity(np.array(medians), "m")
    if seen.label:
        arrays |= _label_arrays(seen.label, said, words)
    if seen.places is not None:
        arrays["views/partner_row"] = Quantity(seen.b.rows[0][second], "row")
    return arrays | _pose_arrays(seen, seen.a.recordings)


def _label_arrays(label: Label, said: Ints, words: Ints) -> dict[str, Quantity]:
    """Return the arrays that say how the words go with the classes of `label`, by name.

    `label` is a column of text that no agent saw: its name, its classes, and each pair's class.
    `said` is a's word for each pair. The arrays are the name, the classes, their counts, and a
    (words, classes) table of how often each of `words` went with each.
    """
    met = np.zeros((len(words), len(label.classes)), np.int64)
    np.add.at(met, (np.searchsorted(words, said), label.codes), 1)
    return {
        "label/name": Quantity(np.array([label.name], object), "text"),
        "label/classes": Quantity(label.classes.astype(object), "text"),
        "label/counts": Quantity(met.sum(axis=0), "1"),
        "dictionary/labels": Quantity(met, "1"),
    }


def _own_arrays(
    own: ViewSet, agent: Agent, perceived: Ints, chosen: Ints, words: Ints
) -> dict[str, Quantity]:
    """Return the arrays on one agent's sensors, and on what each of `words` looks like to it.

    `chosen` has the index of its view in each pair, and `perceived` its category for that view. The
    arrays are, by name: three numbers on each recording's range sensor ("rigs"), its channels'
    names, each word's typical view, and any bearings and outliers.
    """
    arrays = {
        "rigs": Quantity(np.array(list(map(own.viewer.rig, own.recordings))), "1"),
        "channels": Quantity(np.array(own.viewer.channels, object), "text"),
        "dictionary/view": _typical_views(own, agent, perceived, chosen, words),
    }
    if len(own.viewer.bearings):
        arrays["bearings"] = Quantity(own.viewer.bearings, "rad")
    if found := own.recordings[0].metadata.get("outliers"):
        arrays["outliers"] = packed([*found.values()])
        arrays["outlier_channels"] = Quantity(np.array([*found], object), "text")
    return arrays


def _agreement(tested: AgentPair, seen: PairedViews, test: Ints, said: Ints, words: Ints) -> Floats:
    """Return for each of `words` how often the tested agents agree on its held-out views.

    `said` has the word for each of the pairs numbered `test`. A word without any gets NaN.
    """
    if not len(test):
        return np.full(len(words), np.nan)
    seen_a, seen_b = seen.perceived(tested.a, tested.b, test)
    agreed = tested.a.words[seen_a] == tested.b.words[seen_b]
    size = words.max() + 1
    with np.errstate(invalid="ignore"):
        shares: Floats = np.bincount(said, agreed, size) / np.bincount(said, minlength=size)
    return shares[words]


def on_a_map(
    condition: Condition, seen: PairedViews, maps: Callable[[], list[Recording]]
) -> Condition:
    """Return the condition with its path and walls placed by the corrected poses of `maps()`.

    `maps` is called only if those arrays are ever wanted.
    """
    if "views/row" not in condition.arrays:  # Its first trial failed, or kept no arrays.
        return condition
    arrays = Deferred(condition.arrays, ("views/pose", "walls"), lambda: _pose_arrays(seen, maps()))
    return replace(condition, arrays=arrays)


def _pose_arrays(seen: PairedViews, recordings: Sequence[Recording]) -> dict[str, Quantity]:
    """Return the arrays "views/pose", (pairs, 3), and "walls", (points, 2) in metres, by name.

    `recordings` are those of agent a, perhaps with corrected poses. The result is empty if any of
    them has no poses, and lacks the walls if there are no range scans.
    """
    paths = [path for each in recordings if (path := known_poses(each)) is not None]
    if len(paths) < len(recordings):
        return {}
    poses = np.concatenate([path[rows] for path, rows in zip(paths, seen.a.rows, strict=True)])
    poses = poses[seen.pairs.first]
    return {"views/pose": Quantity(poses, "m, m, rad")} | walls(seen, poses)


def walls(seen: PairedViews, poses: Floats) -> dict[str, Quantity]:
    """Return the array of points, in metres, at which the finer sensor's beams often ended.

    `poses` has one for each pair of views. Only the first recording is drawn. The array is named
    "walls", and has shape (points, 2). The result is empty if there are no range scans.
    """
    own, chosen = seen.a, seen.pairs.first
    # A partner that was paired by place stood a little elsewhere, so its walls would be blurred.
    if _beam_count(seen.b) >= _beam_count(own) and (seen.places is None or not _beam_count(own)):
        own, chosen = seen.b, seen.pairs.second
    scans = own.recordings[0].scans
    if not scans:
        return {}

    # Cast some beams of some scans.
    pairs = np.flatnonzero(chosen < len(own.rows[0]))[:: len(chosen) // WALLS.max_scans + 1]
    rows = own.rows[0][chosen[pairs]]
    few = slice(None, None, _beam_count(own) // WALLS.max_beams + 1)
    ranges = scans.ranges[rows, few]
    scan, beam = np.nonzero((ranges > 0) & (ranges < WALLS.max_range_metres))
    rays = compose(poses[pairs[scan]], scans.layouts[:, few][scans.layout[rows[scan]], beam])
    ends = rays[:, 0] + 1j * rays[:, 1] + ranges[scan, beam] * np.exp(1j * rays[:, 2])

    # Count the ends in each cell. Its x and y are packed into one number, which sorts quickly.
    cells = np.round(ends / WALLS.cell_metres).view(np.float64).astype(np.int32).view(np.int64)
    cells, hits = np.unique(cells, return_counts=True)
    wall_cells = cells[hits >= WALLS.min_hits].view(np.int32).reshape(-1, 2)
    return {"walls": Quantity(wall_cells * np.float32(WALLS.cell_metres), "m")}


def _beam_count(own: ViewSet) -> int:
    """Return the number of beams of an agent's range sensor, or 0 if it has none."""
    scans = own.recordings[0].scans
    return scans.ranges.shape[1] if scans else 0


def _side_ranges(recording: Recording, rows: Ints) -> Array:
    """Return the metres to the nearest thing to the left, ahead and to the right, as (rows, 3).

    `rows` are the numbers of the scans of `recording` to measure. A direction in which no beam
    looks gets NaN.
    """
    assert recording.scans
    bearings = bearings_of(recording.scans)
    nearest = bearings[np.abs(np.subtract.outer(SIDES_RADIANS, bearings)).argmin(axis=1)]
    pings = np.column_stack([rows] * 3)
    views = sector_views(recording.scans, rows, nearest, np.inf, np.zeros(len(rows)), pings)
    with np.errstate(divide="ignore"):
        is_seen = np.abs(nearest - SIDES_RADIANS) < SIDE_TOLERANCE_RADIANS
        return np.where(is_seen, ranges_of(views), np.nan)


def _typical_views(
    own: ViewSet, agent: Agent, perceived: Ints, chosen: Ints, words: Ints
) -> Quantity:
    """Return what each of `words` typically looks like to `agent`, as (words, ...) with a unit.

    `chosen` has the index of its view in each pair, and `perceived` its category for that view. A
    word is shown by the views of its commonest category: as median ranges in metres for sectors, as
    a finer picture for places, and otherwise as their mean. A word that the agent never says gets
    NaN.
    """
    said = agent.words[perceived]
    known = np.isin(words, said)
    # A word's categories can be unlike, and their mean a blur, so its commonest stands for it.
    senses = [np.bincount(perceived[said == word]).argmax() for word in words[known]]
    members = [chosen[perceived == sense] for sense in senses]
    typical, unit = TYPICAL.get(type(own.viewer), _mean_views)(members, own, agent)
    views = np.full((len(words), *typical.shape[1:]), np.nan, np.float32)
    views[known] = typical
    return Quantity(views, unit)


def _mean_views(members: list[Ints], own: ViewSet, agent: Agent) -> Quantity:
    """Return the mean view of each group in `members`, as (groups, ...) in a view's own shape.

    Each group is an array of indices into `own.views`. Views of channels first go through the
    projection of `agent`, which standardises them.
    """
    scale = agent.projection if own.viewer.channels else np.asarray
    means = [scale(own.views[each]).mean(axis=0) for each in members]
    return Quantity(np.reshape(means, (-1, *own.shape)), "1")


def _median_ranges(members: list[Ints], own: ViewSet, agent: Agent) -> Quantity:
    """Return each sector's median range in metres, for each group of view numbers in `members`.

    `agent` is unused, and is there because all functions in `TYPICAL` are called alike.
    """
    medians = [np.median(own.views[each], axis=0) for each in members]
    return Quantity(ranges_of(np.reshape(medians, (-1, *own.shape))), "m")


def _finer_places(members: list[Ints], own: ViewSet, agent: Agent) -> Quantity:
    """Average a few views of each group in `members`, drawn again with cells that show doors.

    Each of `members` is an array of view numbers. The result has shape (groups, `PICTURE_CELLS`,
    `PICTURE_CELLS`). `agent` is unused, and is there because all functions in `TYPICAL` are called
    alike.
    """
    few = np.array(
        [each[np.arange(PICTURE_VIEWS) * len(each) // PICTURE_VIEWS] for each in members], np.int64
    ).reshape(-1, PICTURE_VIEWS)
    sources, rows = own.origins()
    _, width, memory = own.viewer.sizes
    pictures = np.empty((*few.shape, PICTURE_CELLS, PICTURE_CELLS))
    for source, recording in enumerate(own.recordings):
        here = sources[few] == source
        pictures[here] = place_views(recording, rows[few[here]], PICTURE_CELLS, width, memory)
    return Quantity(pictures.mean(axis=1, dtype=np.float32), "1")


TYPICAL = {Sectors: _median_ranges, Place: _finer_places}
"""How a group of views is summed up, for the kinds whose mean would not do."""
