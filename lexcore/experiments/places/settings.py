"""The settings of the experiments in which two agents learn a lexicon.

Agent 0 is also called a, and agent 1 is b, the partner. A view is the vector of features that an
agent makes of its readings at one moment. A `condition` holds the settings, measures and arrays of
one learner's trials.
"""

from dataclasses import dataclass
from typing import Literal

from lexcore._utils.arrays import Array
from lexcore._utils.own import Own, loaded
from lexcore.errors import LexcoreError
from lexcore.learners.settings import AgentSettings, LearnerSettings
from lexcore.perception.views.settings import DEFAULTS, Deal, View, ViewSettings
from lexcore.result import Condition
from lexcore.settings import own_setting, setting
from lexcore.sim.settings import BodyName

PartnerBody = Literal[BodyName, "unlabelled"]


@dataclass(frozen=True, kw_only=True)
class LearnSettings(AgentSettings, ViewSettings):
    """The settings of `learn`, `routes` and `table2`: two agents on a recording.

    Examples
    --------
    >>> LearnSettings(learner="infomax", symbols=12).map_rows
    4
    """

    learner: str | None = own_setting(
        None,
        "How the agents learn, such as imitation, negotiation, infomax or your module:function "
        "(default: grounded, beside imitation, matching and bins; in reproduce, imitation).",
    )
    perception: str | None = own_setting(None, "Your module:function, which makes the views.")
    partner_perception: str | None = own_setting(None, "Agent b's, if it has another.")
    partner_body: PartnerBody | None = setting(
        None,
        "Give agent b this sensor, made from the beams of a laser log that a does not get. "
        "unlabelled is five sonars whose directions no one is told.",
    )
    partner_topic: str | None = setting(None, "The topic that agent b senses, in a ROS bag.")
    partner_view: View | None = setting(None, "A partner's kind of view (default: as for --view).")
    deal: Deal | None = setting(
        None, "What is dealt between the agents, without a partner (default: whichever suits)."
    )
    shared_views: bool = setting(
        False, "Both agents get the very same views, as in the paper. This shows no meaning."
    )

    def __post_init__(self) -> None:
        """Refuse settings that conflict, and set the view to "own" where a perception is given."""
        super().__post_init__()
        ways = self.ways_to_two_bodies()
        if len(ways) > 1:
            raise LexcoreError(f"{ways[0]} and {ways[1]} do not go together: choose one")
        if self.partner_perception and not self.perception:
            raise LexcoreError("partner_perception needs a perception for agent a, too")
        for function, view in (("perception", "view"), ("partner_perception", "partner_view")):
            if getattr(self, function):
                object.__setattr__(self, view, "own")

    def perception_of(self, agent: int) -> Own | None:
        """Load the user's function that makes the views of `agent`, 0 or 1.

        The result is None if that agent has a built-in kind of view. Agent 1 has agent 0's
        function, unless it was given another.
        """
        name = "partner_perception" if agent and self.partner_perception else "perception"
        wanted = getattr(self, name) and self.of_agent(agent).view == "own"
        return loaded(name, getattr(self, name)) if wanted else None

    def ways_to_two_bodies(self) -> list[str]:
        """Return the names of the settings in use that say how two agents share one recording.

        They are among `partner_body`, `deal` and `shared_views`.
        """
        return [name for name in ("partner_body", "deal", "shared_views") if getattr(self, name)]

    def of_agent(self, agent: int) -> ViewSettings:
        """Return the kind and the sizes of the view of `agent`, 0 or 1.

        Both have the same, unless the partner has another kind of view, which then has that kind's
        default sizes. Unlabelled sonars get a ranges view, since their directions are unknown.
        """
        if agent and self.partner_body == "unlabelled" and self.view != "own":
            sizes = DEFAULTS["ranges"]
            if self.view == "sectors":
                sizes = sizes._replace(width=self.width, memory=self.memory)
            return ViewSettings(view="ranges", **sizes._asdict())
        if agent and self.partner_view and self.partner_view != self.view:
            sizes = DEFAULTS[self.partner_view]
            if self.memory == 0 and self.partner_view in ("sectors", "ranges"):
                sizes = sizes._replace(memory=0.0)  # Or b would lag behind a.
            return ViewSettings(view=self.partner_view, **sizes._asdict())
        return ViewSettings.among(self.as_dict())


@dataclass(frozen=True, kw_only=True)
class MeaningSettings(LearnerSettings):
    """The settings of `table1`: two agents on the abstract meanings of the paper's simulations.

    Examples
    --------
    >>> MeaningSettings(error="random").meanings
    10
    """

    learner: str = own_setting("imitation", "How the agents learn.")
    error: Literal["none", "systematic", "random"] = setting("none", "How they misperceive.")
    meanings: int = setting(10, "Equally common meanings.", 3, 1000)
    symbols: int = setting(10, "Symbols that the agents may use.", 1, 256)
    epochs: int = setting(1000, "Imitation, negotiation: the most epochs.", 1, 10**6)


def own_arrays(condition: Condition, agent: int) -> dict[str, Array]:
    """Return the stored arrays on the sensors and typical views of `agent`, 0 or 1, by name.

    They are its range sensors' arrangements ("rigs"), its channels' names, its sectors' bearings in
    radians, each word's typical view, and its channels' outliers. Those that `condition` lacks are
    left out. With shared views, agent 1 has agent 0's.
    """
    prefix = "partner/" if agent and "partner/rigs" in condition.arrays else ""
    names = ("rigs", "channels", "bearings", "dictionary/view", "outliers", "outlier_channels")
    return {n: condition.arrays[prefix + n].values for n in names if prefix + n in condition.arrays}
