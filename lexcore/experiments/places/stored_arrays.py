"""What is stored of two trained agents: all that naming and pictures need."""

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.experiments.places.dataset import ViewSet
from lexcore.learners.base import AgentPair
from lexcore.perception.views.kinds import rig
from lexcore.perception.views.places import place_views
from lexcore.perception.views.settings import ViewSettings
from lexcore.recording import Recording

PICTURE_CELLS, PICTURE_VIEWS = 48, 8


def stored_arrays(
    agents: AgentPair, seen: ViewSet, settings: ViewSettings, test: Ints
) -> dict[str, Quantity]:
    a, b, curves = agents
    perceived = a.perceive(seen.views)
    said = a.words[perceived]
    sources = np.repeat(np.arange(len(seen.rows)), list(map(len, seen.rows)))
    words, counts = np.unique(said, return_counts=True)
    # A word's senses can be unlike, and their mean a blur, so its commonest stands for it.
    senses = [np.bincount(perceived[said == word]).argmax() for word in words]
    members = [np.flatnonzero(perceived == sense) for sense in senses]
    if settings.view == "place":
        typical = _finer_places(members, sources, seen, settings)
    else:
        scale = a.projection if seen.channels else np.asarray
        typical = [scale(seen.views[each]).mean(axis=0).reshape(seen.shape) for each in members]
    arrays = {
        "views/word_a": Quantity(said, "1"),
        "views/word_b": Quantity(b.name(seen.views), "1"),
        "views/test": Quantity(np.isin(np.arange(len(said)), test), "1"),
        "views/recording": Quantity(sources, "1"),
        "views/row": Quantity(np.concatenate(seen.rows), "row"),
        "views/stretch": Quantity(seen.along(lambda recording: recording.stretch), "1"),
        "rigs": Quantity(np.array([rig(each, settings) for each in seen.recordings]), "1"),
        "channels": Quantity(np.array(seen.channels, object), "text"),
        "dictionary/word": Quantity(words, "1"),
        "dictionary/share": Quantity(counts / len(said), "1"),
        "dictionary/view": Quantity(np.stack(typical), "1"),
        **a.arrays("agents/a"),
        **b.arrays("agents/b"),
        **{f"curves/{name}": curve for name, curve in curves.items()},
    }
    if all(recording.poses is not None for recording in seen.recordings):
        arrays["views/pose"] = Quantity(seen.along(best_poses), "m, m, rad")
    return arrays


def best_poses(recording: Recording) -> Array:
    """For maps and measures, never for agents: a simulator's truth, if there is one."""
    return np.asarray(recording.poses if recording.true_poses is None else recording.true_poses)


def _finer_places(
    members: list[Array], sources: Ints, seen: ViewSet, settings: ViewSettings
) -> list[Array]:
    """The mean of a few views of each group, drawn again with cells small enough to show doors."""
    few = np.array(
        [each[np.arange(PICTURE_VIEWS) * len(each) // PICTURE_VIEWS] for each in members]
    )
    rows, pictures = np.concatenate(seen.rows), np.empty((*few.shape, *[PICTURE_CELLS] * 2))
    for source, recording in enumerate(seen.recordings):
        own = sources[few] == source
        pictures[own] = place_views(
            recording, rows[few[own]], PICTURE_CELLS, settings.width or 1, settings.memory or 0
        )
    return list(pictures.mean(axis=1, dtype=np.float32))
