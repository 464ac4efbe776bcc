"""The settings of the experiments in which two agents learn a lexicon."""

from dataclasses import dataclass
from typing import Literal

from lexcore.learners.settings import LearnerName, LearnerSettings
from lexcore.perception.views.settings import ViewSettings
from lexcore.settings import setting


@dataclass(frozen=True, kw_only=True)
class LearnSettings(LearnerSettings, ViewSettings):
    """Two agents on a recording."""

    learner: LearnerName | None = setting(
        None, "How the agents learn (default: grounded, with imitation beside it)."
    )
    map_rows: int = setting(4, "Rows of each agent's self-organizing map.", 1, 64)
    map_columns: int = setting(5, "Columns of that map.", 1, 64)
    maps: Literal["own", "identical"] = setting(
        "own", "identical gives both agents one map, as the paper's control does."
    )


@dataclass(frozen=True, kw_only=True)
class MeaningSettings(LearnerSettings):
    """Two agents on the abstract meanings of the paper's simulations."""

    learner: LearnerName = setting("imitation", "How the agents learn.")
    error: Literal["none", "systematic", "random"] = setting("none", "How they misperceive.")
    meanings: int = setting(10, "Equally common meanings.", 3, 1000)
    symbols: int = setting(10, "Symbols that the agents may use.", 1, 256)
    epochs: int = setting(1000, "Imitation, negotiation: the most epochs.", 1, 10**6)
