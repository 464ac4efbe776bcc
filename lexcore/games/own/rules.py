"""The users' rules that some settings hold. Numba is loaded only if there are any."""

from typing import Any

from lexcore._utils.own import loaded
from lexcore.games.settings import GameSettings
from lexcore.settings import names_a_function

OWN = ("alignment", "topic", "meeting")
NEED_SENSES = ("uses", "wins", "context")
"""Facts that the naming game cannot give a rule."""


def own_rules(settings: GameSettings) -> dict[str, tuple[str, Any]]:
    """Compile the user's own rules among the `settings`, for the engine to call.

    A rule is a user's function that is given for one of the settings in `OWN`: how scores change,
    which object is the topic, or who meets whom. The result maps such a setting's name to the
    function's name and its compiled C function. It is empty if all three are built-in choices.
    """
    values = {name: getattr(settings, name) for name in OWN}
    rules = {name: loaded(name, value) for name, value in values.items() if names_a_function(value)}
    if not rules:
        return {}
    from lexcore.games.own.compiler import compiled

    lacking = () if settings.game_type.sensing else NEED_SENSES
    return {n: (rule.rpartition(":")[2], compiled(n, rule, lacking)) for n, rule in rules.items()}
