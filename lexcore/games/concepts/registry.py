"""The kinds of concept, by name. Start here to add one.

A kind is a row of `KINDS`, and one of `lexcore.games.rules.CONCEPTS`. If its agents have sensors,
it gives `Dialogue` a subclass of `Concepts`, which `ext/lexcore/_ext/engine.pxd` declares.
Prototypes that say several words are a kind of their own, which `max_words` picks.
"""

from lexcore.games.concepts.continuous import GAUSSIAN, PHRASES, PROTOTYPES
from lexcore.games.concepts.kind import Kind
from lexcore.games.concepts.names import MINORITY, NAMES
from lexcore.games.concepts.trees import TREES
from lexcore.games.settings import GameSettings

KINDS = {"trees": TREES, "gaussian": GAUSSIAN, "prototypes": PROTOTYPES}


def kind_of(settings: GameSettings) -> Kind:
    """The kind of concept that agents with these settings have.

    A `Kind` has the functions that play, store and read such concepts. The naming game has kinds of
    its own, with and without committed agents.
    """
    if settings.committed is not None:
        return MINORITY
    if settings.concepts == "prototypes" and settings.max_words > 1:
        return PHRASES
    return KINDS[settings.concepts or "trees"] if settings.game_type.sensing else NAMES
