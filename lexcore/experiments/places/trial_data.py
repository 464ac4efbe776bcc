"""The views for a sweep's trials. Conditions that see alike share them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, is_path, source_or_stand_in, stand_in
from lexcore.experiments.places.dataset import PairedViews, view_maker
from lexcore.experiments.places.partners.bodies import Drives, read_partner
from lexcore.experiments.places.positions import for_pictures
from lexcore.experiments.places.routes import revisit_finder
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.training import as_in_paper, complete
from lexcore.io.read import as_recording, source_of
from lexcore.io.settings import ReadSettings
from lexcore.sim.simulation import simulate

MAX_VIEW_BYTES = 2 * 10**9


def pooled(inputs: Inputs, reading: ReadSettings, seed: int, revisits: bool = False) -> TrialData:
    """For trials of `learn` or, with `revisits`, of `routes`."""
    given, partner = inputs["inputs"], next(iter(inputs.get("partner", ())), None)
    if not given:
        raise LexcoreError('this experiment needs a recording: add inputs = "FILE" at the top')
    columns: set[str] = set()
    shared = None if partner is None else columns
    recordings = tuple(as_recording(each, reading, shared) for each in given)
    mapped = recordings if revisits else tuple(map(for_pictures, recordings))
    held: set[PairedViews] = set()

    @cache
    def with_partner(topic: str | None) -> tuple[Drives, Callable[[LearnSettings], object]]:
        other = given[0] if partner is None and topic else partner
        drives = Drives(
            mapped, None if other is None else read_partner(other, topic, reading, columns)
        )
        views, find = view_maker(drives), revisit_finder(drives) if revisits else None

        def data(settings: LearnSettings) -> object:
            held.add(seen := views(settings))
            if sum(each.nbytes for each in held) > MAX_VIEW_BYTES:
                raise LexcoreError(
                    f"the views of a sweep may take {MAX_VIEW_BYTES / 1e9:g} GB in all; "
                    "vary view, cells, width and memory less, or split the plan"
                )
            return find(seen) if find else seen

        return drives, data

    def prepare(settings: LearnSettings) -> tuple[LearnSettings, object]:
        drives, data = with_partner(settings.partner_topic)
        settings = complete(settings, drives)
        return settings, data(settings)

    sources = list(map(source_or_stand_in, given, recordings))
    own = [] if all(each.source for each in recordings) else ["inputs"]
    if partner is not None and is_path(partner):
        sources.append(source_of(Path(partner))._replace(role="partner"))
    elif partner is not None:
        sources.append(
            stand_in("partner", replace(as_recording(partner, reading, set())), "partner")
        )
        own.append("partner")
    return TrialData(prepare, tuple(sources), tuple(own))


def with_revisits(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    return pooled(_only_one(inputs), reading, seed, revisits=True)


def one_or_simulated(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    if inputs["inputs"]:
        data = pooled(_only_one(inputs), reading, seed)
    else:
        data = TrialData(pooled({"inputs": [simulate(seed=seed)]}, reading, seed).prepare)
    return data._replace(prepare=lambda settings: data.prepare(as_in_paper(settings)))


def _only_one(inputs: Inputs) -> Inputs:
    if (count := len(inputs["inputs"])) > 1:
        raise LexcoreError(f"this experiment takes one input, not {count}")
    return inputs
