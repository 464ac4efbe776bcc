"""A recording and a result with every part, and with awkward names."""

import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.recording import Recording, Scans, Source
from lexcore.result import Condition, Result
from tests.io.logs.carmen import drive

_RANGES, _POSES = drive()

RECORDING = Recording(
    times=np.arange(30) / 10,
    poses=_POSES,
    true_poses=_POSES + 1,
    scans=Scans.fixed(_RANGES, np.linspace(-1, 1, 181)),
    channels={name: Quantity(np.arange(30.0), "V") for name in ("z", "km/h", ".", "größe %2F")},
    labels={"kind": np.array(["fig", "", "梨"] * 10, object)},
    gaps=[7],
    metadata={"lost_frames": 2},
)

RESULT = Result(
    experiment="learn",
    seed=2**63 - 1,
    inputs=(Source("drive.log", "ab" * 32),),
    verdict=("It works.",),
    command="lexcore learn drive.log",
    conditions=(
        Condition(
            {"world": "=1+1", "rate": -0.5},
            {"symbol_mi": np.array([1.5, np.nan])},
            {"a/weights": Quantity(np.eye(40), "1"), "names": Quantity(np.array(["é"]), "text")},
        ),
        Condition({"world": 'a,"b"', "rate": None}, {"words": np.array([3.0])}),
    ),
)
