"""The settings of the experiments in which two agents learn a lexicon."""

from dataclasses import dataclass
from typing import Literal

from lexcore.learners.settings import AgentSettings, LearnerSettings
from lexcore.perception.views.settings import ViewSettings
from lexcore.settings import setting


@dataclass(frozen=True, kw_only=True)
class LearnSettings(AgentSettings, ViewSettings):
    """The settings of `learn`, `routes` and `table2`: two agents on a recording.

    Examples
    --------
    >>> LearnSettings(learner="infomax", symbols=12).map_rows
    4
    """

    learner: str | None = setting(
        None,
        "How the agents learn, such as imitation, negotiation or infomax "
        "(default: grounded, with imitation beside it).",
    )


@dataclass(frozen=True, kw_only=True)
class MeaningSettings(LearnerSettings):
    """The settings of `table1`: two agents on the abstract meanings of the paper's simulations.

    Examples
    --------
    >>> MeaningSettings(error="random").meanings
    10
    """

    learner: str = setting("imitation", "How the agents learn.")
    error: Literal["none", "systematic", "random"] = setting("none", "How they misperceive.")
    meanings: int = setting(10, "Equally common meanings.", 3, 1000)
    symbols: int = setting(10, "Symbols that the agents may use.", 1, 256)
    epochs: int = setting(1000, "Imitation, negotiation: the most epochs.", 1, 10**6)
