"""What can be varied in the learners."""

from dataclasses import dataclass
from typing import Literal

from lexcore.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(Settings):
    """The settings of agents who learn words for categories that are given."""

    symbols: int = setting(20, "Symbols that the agents may use.", 1, 256)
    rate: float = setting(0.01, "Imitation, negotiation: the learning rate.", 1e-4, 0.1)
    spread: float = setting(0.15, "Imitation, negotiation: spread of the first weights.", 1e-3, 5)
    epochs: int = setting(10_000, "Imitation, negotiation: the most epochs.", 1, 10**6)
    patience: int = setting(
        500, "Imitation, negotiation: stop after so many epochs with no fall in errors.", 1, 10**6
    )


@dataclass(frozen=True, kw_only=True)
class AgentSettings(LearnerSettings):
    """The settings of agents who must form their categories as well as learn words."""

    map_rows: int = setting(4, "Rows of each agent's self-organizing map.", 1, 64)
    map_columns: int = setting(5, "Columns of that map.", 1, 64)
    maps: Literal["own", "identical"] = setting(
        "own", "identical gives both agents one map, as the paper's control does."
    )
