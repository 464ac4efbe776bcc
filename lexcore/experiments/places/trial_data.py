"""The views for a sweep's trials. Conditions that see alike share them."""

from dataclasses import replace
from functools import cache

import numpy as np

from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, is_path, stand_in
from lexcore.experiments.places.dataset import ViewSet, view_set
from lexcore.experiments.places.routes import find_revisits
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.training import complete
from lexcore.io.read import as_recording
from lexcore.io.settings import ReadSettings
from lexcore.perception.views.settings import ViewSettings
from lexcore.sim.simulation import simulate

MAX_VIEW_BYTES = 2 * 10**9


def pooled(inputs: Inputs, reading: ReadSettings, seed: int, revisits: bool = False) -> TrialData:
    if not (given := inputs["inputs"]):
        raise LexcoreError('this experiment needs a recording: add inputs = "FILE" at the top')
    recordings = [as_recording(each, reading) for each in given]
    found, held = find_revisits(recordings[0]) if revisits else None, 0

    @cache
    def views(view: ViewSettings) -> ViewSet:
        nonlocal held
        made = view_set(recordings, view)
        held += made.views.nbytes + np.asarray(made.shaken).nbytes
        if held > MAX_VIEW_BYTES:
            raise LexcoreError(
                f"the views of a sweep may take {MAX_VIEW_BYTES / 1e9:g} GB in all; "
                "vary view, cells, width and memory less, or split the plan"
            )
        return made

    def prepare(settings: LearnSettings) -> tuple[LearnSettings, object]:
        settings = complete(settings, recordings[0])
        seen = views(ViewSettings.among(settings.as_dict()))
        return settings, (seen, found) if found else seen

    # A copy leaves behind what the recording has cached, which would change its checksum.
    sources = tuple(
        (is_path(each) and read.source) or stand_in(read.name, replace(read), "inputs")
        for each, read in zip(given, recordings, strict=True)
    )
    return TrialData(prepare, sources, () if all(r.source for r in recordings) else ("inputs",))


def with_revisits(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    return pooled(_only_one(inputs), reading, seed, revisits=True)


def one_or_simulated(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    if inputs["inputs"]:
        return pooled(_only_one(inputs), reading, seed)
    return TrialData(pooled({"inputs": [simulate(seed=seed)]}, reading, seed).prepare)


def _only_one(inputs: Inputs) -> Inputs:
    if (count := len(inputs["inputs"])) > 1:
        raise LexcoreError(f"this experiment takes one input, not {count}")
    return inputs
