"""What an experiment does to the agents: objects held out, unlike sensors, and events at game N.

All of it is drawn before the first game. So what holds at any game follows from two arrays:

roles       each object's `Role`; empty if all objects are always in play
sensors     (agents, 3, channels): each sensor's offset, or NaN if the agent lacks it; its noise, as
            a multiple of the setting; and 1 if it will fail. Empty if all agents are alike

The `settings` are those of the whole run, and `games` counts the games played so far. A `world` has
shape (objects, channels), with values from 0 to 1, and NaN where an object lacks a channel. A
context is the objects that one game shows.
"""

from enum import IntFlag

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore.errors import LexcoreError, OptionName
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import kinds_of

OFFSET, NOISE, FAILS = range(3)  # Along the second axis of `sensors`.


class Role(IntFlag):
    """When an object is in play. An object with no flag always is, except in tests."""

    HELD = 1
    """Kept back for tests."""
    COPY = 2
    """Never in play, since it equals an object that is kept back."""
    EARLY = 4
    """In play only until the world changes."""
    LATE = 8
    """In play only from then on."""


def roles_of(settings: GameSettings, world: Floats, later: int, seed: int) -> Ints:
    """Return each object's `Role`, or an empty array if none is held out or changes.

    The last `later` rows of `world` are the world after the change. If there are none, the world is
    cut in two. `seed` decides which objects are held out.
    """
    if not (settings.game_type.sensing and (settings.holdout or settings.change_at)):
        return np.empty(0, np.int64)
    roles = np.zeros(len(world), np.int64)
    late = np.zeros(len(world), bool)
    if settings.change_at:
        if later:
            late[len(world) - later :] = True
        else:
            late = _upper_half(world)
        roles |= np.where(late, Role.LATE, Role.EARLY)
    if settings.holdout:
        distinct, kinds = kinds_of(world)
        ranks = np.random.default_rng(seed).permutation(len(distinct))
        held = ranks[kinds] < round(settings.holdout * len(distinct))
        # Of equal objects, the first in each half of the world is held out. The rest are copies.
        first = np.zeros(len(world), bool)
        _, first_rows = np.unique(2 * kinds + late, return_index=True)
        first[first_rows] = True
        roles[held] |= np.where(first, Role.HELD, Role.COPY)[held]
    return roles


def _upper_half(world: Floats) -> Bools:
    """Flag the objects above the median of the standardised world's first principal component."""
    known = np.ma.masked_invalid(world)
    standard = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    _, eigenvectors = np.linalg.eigh(standard.T @ standard)
    direction = eigenvectors[:, -1]
    sign = np.sign(direction[np.abs(direction).argmax()])  # An eigenvector's own is arbitrary.
    along = standard @ direction * sign
    return np.asarray(along > np.median(along))


def present(settings: GameSettings, roles: Ints, games: int, testing: bool) -> Ints:
    """Return the row numbers of the world's objects that are in play after so many `games`.

    With `testing`, they are the objects held out from learning, if any are. A `LexcoreError` is
    raised if they are too few to fill a context.
    """
    objects = np.arange(settings.objects or 0)
    held = Role.HELD if testing and settings.holdout and len(roles) else 0
    if len(roles):
        has_changed = settings.change_at and games >= settings.change_at
        gone = Role.EARLY if has_changed else Role.LATE
        objects = np.flatnonzero(roles & (gone | Role.HELD | Role.COPY) == held)
    if settings.context <= len(objects):
        return objects
    too_large = f"a context of {settings.context} is larger than"
    if held:
        raise LexcoreError(
            f"{too_large} the distinct objects held out, which number {len(objects)}: raise ",
            OptionName("holdout"),
            " or lower ",
            OptionName("context"),
        )
    which = "the objects in play," if len(roles) else "the world of"
    raise LexcoreError(f"{too_large} {which} {len(objects)}")


def whole_world(
    settings: GameSettings, world: Floats, roles: Ints, games: int, most: int
) -> tuple[Ints, Bools]:
    """Return the row numbers of the distinct objects in the world after so many `games`.

    They are those in play and those held out, and a second array flags the held-out ones. Of more
    than `most` objects, a fixed sample is taken, half of which is kept for held-out ones.
    """
    random = np.random.default_rng(0)
    objects = present(settings, roles, games, testing=False)
    held = present(settings, roles, games, testing=True) if settings.holdout else objects[:0]
    if len(objects) + len(held) > most:
        held = random.permutation(held)[: max(most // 2, most - len(objects))]
        objects = random.permutation(objects)[: most - len(held)]
    distinct, _ = kinds_of(world[objects])
    objects = np.sort(np.concatenate([objects[distinct], held]))
    return objects, np.isin(objects, held)


def sensors_of(
    settings: GameSettings, agents: int, seed: int, scaling: Scaling | None = None
) -> Floats:
    """Draw the sensors of so many agents, of shape (agents, 3, channels), as described above.

    The channels that `scaling` has for one text attribute are one sensor.

    `seed` decides which channels each agent lacks or will lose, and its offsets and noise. The
    array has no rows if the settings make all agents alike. Settings that would leave an agent no
    channel are refused.
    """
    columns = scaling.columns() if scaling else np.arange(settings.channels)
    channels = int(columns.max()) + 1
    unlike = settings.blind or settings.miscalibration or settings.noise_spread or settings.fail_at
    if not (settings.game_type.sensing and unlike):
        return np.empty((0, 3, settings.channels))
    working = channels - settings.blind
    failing = (settings.fail_channels or working // 2) if settings.fail_at else 0
    if working - failing < 1:
        raise LexcoreError(
            f"agents cannot lack {settings.blind + failing} of {channels} channels: "
            "they need at least one"
        )
    sensors = np.empty((agents, 3, channels))
    random = np.random.default_rng(seed)
    # Each agent ranks its channels at random. It lacks the last ones, and the first ones may fail.
    order = random.random((agents, channels)).argsort(axis=1)
    offsets = settings.miscalibration * random.standard_normal((agents, channels))
    will_fail = random.permutation(agents) + random.random() < settings.fail_agents * agents
    sensors[:, OFFSET] = np.where(order < working, offsets, np.nan)
    sensors[:, NOISE] = 1 + settings.noise_spread * random.uniform(-1, 1, (agents, 1))
    sensors[:, FAILS] = (order < failing) & will_fail[:, np.newaxis]
    return sensors[:, :, columns]


def errors(settings: GameSettings, sensors: Floats, games: int) -> tuple[Floats, Floats]:
    """Each sensor's standard deviation of noise and its offset, after so many `games`.

    Both are shares of the channel's range, of shape (agents, channels), or (1, channels) if all
    agents are alike. An offset is NaN where the sensor is lacking or has failed.
    """
    if not len(sensors):
        return np.full((1, settings.channels), settings.noise), np.zeros((1, settings.channels))
    has_failed = settings.fail_at is not None and games >= settings.fail_at
    failed = (sensors[:, FAILS] > 0) & has_failed
    return settings.noise * sensors[:, NOISE], np.where(failed, np.nan, sensors[:, OFFSET])
