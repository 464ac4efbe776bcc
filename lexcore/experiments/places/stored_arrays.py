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
from dataclasses import replace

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

PICTURE_CELLS, PICTURE_VIEWS = 48, 8
SIDES, ASIDE = np.radians([80, 0, -80]), np.radians(30)
"""The directions whose distances a card gives, and how near to one a beam must point."""
WALL_CELL, WALL_REACH = 0.1, 6.0
WALL_HITS, WALL_BEAMS, MAX_WALL_SCANS = 3, 45, 4000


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
    (a, b, curves), (first, second) = agents, seen.pairs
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
        sides = np.concatenate(list(map(_sides, seen.a.recordings, seen.a.rows)))[first]
        medians = [np.quantile(sides[said == word], 0.5, axis=0, method="lower") for word in words]
        arrays["dictionary/sides"] = Quantity(np.array(medians), "m")
    if seen.label:
        arrays |= _label_arrays(seen.label, said, words)
    if seen.places is not None:
        arrays["views/partner_row"] = Quantity(seen.b.rows[0][second], "row")
    return arrays | _placed(seen, seen.a.recordings)


def _label_arrays(label: Label, said: Ints, words: Ints) -> dict[str, Quantity]:
    """Count how often each of `words` went with each class. `said` is a's word for each pair."""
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
    """Collect the arrays on one agent's sensors, and on what each of `words` looks like to it.

    `perceived` is its category for each of its `chosen` views.
    """
    arrays = {
        "rigs": Quantity(np.array(list(map(own.viewer.rig, own.recordings))), "1"),
        "channels": Quantity(np.array(own.viewer.channels, object), "text"),
        "dictionary/view": _typical(own, agent, perceived, chosen, words),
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
    agreed, size = tested.a.words[seen_a] == tested.b.words[seen_b], words.max() + 1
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
    arrays = Deferred(condition.arrays, ("views/pose", "walls"), lambda: _placed(seen, maps()))
    return replace(condition, arrays=arrays)


def _placed(seen: PairedViews, recordings: Sequence[Recording]) -> dict[str, Quantity]:
    """Return the arrays of the views' poses and of the walls; none if a recording has no poses."""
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
    if _beams(seen.b) >= _beams(own) and (seen.places is None or not _beams(own)):
        own, chosen = seen.b, seen.pairs.second
    if not (scans := own.recordings[0].scans):
        return {}

    # Cast some beams of some scans.
    pairs = np.flatnonzero(chosen < len(own.rows[0]))[:: len(chosen) // MAX_WALL_SCANS + 1]
    rows, few = own.rows[0][chosen[pairs]], slice(None, None, _beams(own) // WALL_BEAMS + 1)
    ranges = scans.ranges[rows, few]
    scan, beam = np.nonzero((ranges > 0) & (ranges < WALL_REACH))
    rays = compose(poses[pairs[scan]], scans.layouts[:, few][scans.layout[rows[scan]], beam])
    ends = rays[:, 0] + 1j * rays[:, 1] + ranges[scan, beam] * np.exp(1j * rays[:, 2])

    # Count the ends in each cell. Its x and y are packed into one number, which sorts quickly.
    cells = np.round(ends / WALL_CELL).view(np.float64).astype(np.int32).view(np.int64)
    cells, hits = np.unique(cells, return_counts=True)
    places = cells[hits >= WALL_HITS].view(np.int32).reshape(-1, 2) * np.float32(WALL_CELL)
    return {"walls": Quantity(places, "m")}


def _beams(own: ViewSet) -> int:
    """Return the number of beams of an agent's range sensor, or 0 if it has none."""
    return scans.ranges.shape[1] if (scans := own.recordings[0].scans) else 0


def _sides(recording: Recording, rows: Ints) -> Array:
    """Return (rows, 3): metres to the nearest thing left, ahead and right; NaN if no beam looks.

    `rows` are the numbers of the recording's scans to measure.
    """
    assert recording.scans
    bearings = bearings_of(recording.scans)
    nearest = bearings[np.abs(np.subtract.outer(SIDES, bearings)).argmin(axis=1)]
    pings = np.column_stack([rows] * 3)
    views = sector_views(recording.scans, rows, nearest, np.inf, np.zeros(len(rows)), pings)
    with np.errstate(divide="ignore"):
        return np.where(np.abs(nearest - SIDES) < ASIDE, ranges_of(views), np.nan)


def _typical(own: ViewSet, agent: Agent, perceived: Ints, chosen: Ints, words: Ints) -> Quantity:
    """Return a typical view for each of `words`; NaN for one that the agent never says.

    `perceived` is its category for each of its `chosen` views.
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
    """Return the mean view of each group of view numbers in `members`. Channels are scaled."""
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
    (sources, rows), (_, width, memory) = own.origins(), own.viewer.sizes
    pictures = np.empty((*few.shape, PICTURE_CELLS, PICTURE_CELLS))
    for source, recording in enumerate(own.recordings):
        here = sources[few] == source
        pictures[here] = place_views(recording, rows[few[here]], PICTURE_CELLS, width, memory)
    return Quantity(pictures.mean(axis=1, dtype=np.float32), "1")


TYPICAL = {Sectors: _median_ranges, Place: _finer_places}
"""How a group of views is summed up, for the kinds whose mean would not do."""
