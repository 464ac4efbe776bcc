"""The users' rules that some settings hold. Numba is loaded only if there are any."""

from typing import Any

from lexcore._utils.own import loaded
from lexcore.games.settings import GameSettings
from lexcore.settings import names_a_function

OWN = ("alignment", "topic", "meeting")
NEED_SENSES = ("uses", "wins", "context")
"""Facts that the naming game cannot give a rule."""


def own_rules(settings: GameSettings) -> dict[str, tuple[str, Any]]:
    """By setting, each rule's name and machine code, as the engine adopts them.

    A rule is a user's function that the `settings` give for one of `OWN`. Settings that have a
    built-in choice are left out, so the result is often empty.
    """
    values = {name: getattr(settings, name) for name in OWN}
    rules = {name: loaded(name, value) for name, value in values.items() if names_a_function(value)}
    if not rules:
        return {}
    from lexcore.games.own.compiler import compiled

    lacking = () if settings.game_type.sensing else NEED_SENSES
    return {n: (rule.rpartition(":")[2], compiled(n, rule, lacking)) for n, rule in rules.items()}
