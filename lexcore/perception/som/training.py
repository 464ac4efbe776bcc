"""How a map is trained: its settings and limits, its first nodes, and each rule's schedule."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.som.batch import train_batch
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.online import train_online
from lexcore.perception.som.schedule import Schedule
from lexcore.perception.som.sparse import train_sparse
from lexcore.settings import Settings, setting

MAX_NODES = 2**18
MAX_WEIGHTS = 2**27
"""The most nodes × features in a map."""
PHASES = 100
"""Online training lowers its radius and rate in this many steps."""


@dataclass(frozen=True, kw_only=True)
class Training(Settings):
    """The parameters of `SOM`, checked."""

    rows: int = setting(4, "Rows of nodes.", 1, 2**14)
    columns: int = setting(5, "Columns of nodes.", 1, 2**14)
    toroidal: bool = setting(True, "Whether opposite edges meet.")
    method: Literal["online", "batch"] = setting("online", "The training rule.")
    epochs: int = setting(10, "Passes over the data.", 1, 10**6)
    radius: float | None = setting(None, "The neighbourhood's first width.", 0.01, 10**6)
    final_radius: float | None = setting(None, "Its last width.", 0.01, 10**6)
    learning_rate: float = setting(0.5, "The first step of online training.", 1e-6, 1)
    n_jobs: int | None = setting(None, "Threads.", -4096, 4096)

    @property
    def lattice(self) -> Lattice:
        """The rectangle on which the nodes lie."""
        return Lattice(self.rows, self.columns, self.toroidal)

    def radii(self) -> tuple[float, float]:
        """Return the neighbourhood's first and last width, in steps on the lattice."""
        side = max(self.rows, self.columns)
        last = self.final_radius or (0.2 if self.method == "online" else (side / 5) ** 0.15 / 2)
        return self.radius or max(side / 3, last), last


def train(
    samples: RowBlocks, settings: Training, random: np.random.Generator, watcher: Watcher
) -> Floats:
    """Train a self-organizing map on `samples`, and return its nodes, (nodes, features).

    `samples` is the data, (rows, features). `random` draws the rows at which the nodes start, and
    the order of training. The rule is online, or batch after a brief online run, as `settings` say.
    `watcher` is called with (task, done, total) as the work goes on. A map over the limits of size
    is refused.
    """
    lattice = settings.lattice
    if lattice.size > MAX_NODES or lattice.size * samples.features > MAX_WEIGHTS:
        raise LexcoreError(
            f"a map of {lattice.size:,} nodes and {samples.features:,} features is too large: "
            f"the limits are {MAX_NODES:,} nodes and {MAX_WEIGHTS:,} nodes × features"
        )
    chosen = random.choice(samples.count, lattice.size, replace=samples.count < lattice.size)
    nodes = samples.block(chosen)
    first, last = settings.radii()

    def narrowed(share: float) -> float:
        """Return `share` times the first radius, but no less than the smaller of first and last."""
        return max(share * first, min(first, last))

    if settings.method == "online":
        # A short, wide phase unfolds the map, and a long, narrow one fits it.
        time = np.linspace(0, 1, PHASES)
        radii = np.interp(time, [0, 0.1, 1], [first, narrowed(0.4), last])
        rates = settings.learning_rate * (1 - 0.99 * time)
        schedule = Schedule(radii, rates, settings.epochs * samples.count)
        rule = train_sparse if samples.very_sparse else train_online
        return rule(samples, nodes, lattice, schedule, random, watcher)
    # A few batch epochs leave folds in a random map, so a brief online run unfolds it first.
    radii, rates = np.linspace([first, 0.8], [narrowed(0.375), 0.16], 20).T
    schedule = Schedule(radii, rates, min(10 * lattice.size, 2000))
    nodes = train_online(samples, nodes, lattice, schedule, random, watcher)
    radii = np.geomspace(last, narrowed(0.75), settings.epochs)[::-1]
    nodes = train_batch(samples, nodes, lattice, radii, settings.n_jobs, watcher)
    return nodes.clip(*samples.bounds)
