"""What is stored of two trained agents: all that naming and pictures need."""

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.experiments.places.dataset import Lesson, Pupils
from lexcore.perception.views.kinds import rig
from lexcore.perception.views.places import place_views
from lexcore.perception.views.settings import ViewSettings
from lexcore.recording import Recording

PICTURE_CELLS, PICTURE_VIEWS = 48, 8


def portrait(
    pupils: Pupils, lesson: Lesson, settings: ViewSettings, test: Ints
) -> dict[str, Quantity]:
    a, b, curves = pupils
    seen = a.perceive(lesson.views)
    said = a.words[seen]
    sources = np.repeat(np.arange(len(lesson.rows)), list(map(len, lesson.rows)))
    words, counts = np.unique(said, return_counts=True)
    # A word's senses can be unlike, and their mean a blur, so its commonest stands for it.
    senses = [np.bincount(seen[said == word]).argmax() for word in words]
    members = [np.flatnonzero(seen == sense) for sense in senses]
    if settings.view == "place":
        typical = _finer_places(members, sources, lesson, settings)
    else:
        scale = a.projection if lesson.channels else np.asarray
        typical = [scale(lesson.views[each]).mean(axis=0).reshape(lesson.shape) for each in members]
    arrays = {
        "views/word_a": Quantity(said, "1"),
        "views/word_b": Quantity(b.name(lesson.views), "1"),
        "views/test": Quantity(np.isin(np.arange(len(seen)), test), "1"),
        "views/recording": Quantity(sources, "1"),
        "views/row": Quantity(np.concatenate(lesson.rows), "row"),
        "views/stretch": Quantity(lesson.along(lambda recording: recording.stretch), "1"),
        "rigs": Quantity(np.array([rig(each, settings) for each in lesson.recordings]), "1"),
        "channels": Quantity(np.array(lesson.channels, object), "text"),
        "dictionary/word": Quantity(words, "1"),
        "dictionary/share": Quantity(counts / len(said), "1"),
        "dictionary/view": Quantity(np.stack(typical), "1"),
        **a.arrays("agents/a"),
        **b.arrays("agents/b"),
        **{f"curves/{name}": curve for name, curve in curves.items()},
    }
    if all(recording.poses is not None for recording in lesson.recordings):
        arrays["views/pose"] = Quantity(lesson.along(best_poses), "m, m, rad")
    return arrays


def best_poses(recording: Recording) -> Array:
    """For maps and measures, never for agents: a simulator's truth, if there is one."""
    return np.asarray(recording.poses if recording.true_poses is None else recording.true_poses)


def _finer_places(
    members: list[Array], sources: Ints, lesson: Lesson, settings: ViewSettings
) -> list[Array]:
    """The mean of a few views of each group, drawn again with cells small enough to show doors."""
    few = np.array(
        [each[np.arange(PICTURE_VIEWS) * len(each) // PICTURE_VIEWS] for each in members]
    )
    rows, pictures = np.concatenate(lesson.rows), np.empty((*few.shape, *[PICTURE_CELLS] * 2))
    for source, recording in enumerate(lesson.recordings):
        own = sources[few] == source
        pictures[own] = place_views(
            recording, rows[few[own]], PICTURE_CELLS, settings.width or 1, settings.memory or 0
        )
    return list(pictures.mean(axis=1, dtype=np.float32))
