"""The C functions through which the loop calls a user's rule. `rules.pxd` declares their types.

Each offers its facts, in the order of `OFFERS`, and the rule takes those that it names. An error
in the rule comes back as a value that no rule may give, and the loop reports it.

A fact is an argument that a rule may ask for by name. `game` is the game's number, and `random` is
the trial's generator. A function marked `intrinsic` is called by Numba with the types of its
arguments, and returns a signature and a `generate`. That emits LLVM code with the `builder`, from
Numba's `context` and the LLVM values of the `arguments`.

There are three kinds of rule. An alignment rule gives a word's new score after a game, a topic rule
picks the object that the speaker talks about, and a meeting rule picks the speaker and the hearer.
A word is outdone when a rival for its form or its meaning has won.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import carray, cfunc, types
from numba.extending import intrinsic, models, overload_method, register_model

from lexcore._ext.engine import EVENTS, FAILED, UNIFORM

WON, LOST, OUTDONE = EVENTS.values()


class Random(types.Type):  # type: ignore[misc]
    """The trial's generator, with two of the methods of NumPy's."""


register_model(Random)(models.OpaqueModel)
RANDOM, WHOLE, REAL = Random("Random"), types.int64, types.float64


@intrinsic  # type: ignore[untyped-decorator]
def _uniform(_: Any, random: Any) -> Any:
    """Type a call that draws a float from 0 up to 1 from the engine's generator, `random`.

    Numba calls this with its typing context and the generator's type. It returns the call's
    signature and its code generator.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit a call of the C function at `UNIFORM`, which draws a number from 0 to 1."""
        kind = ir.FunctionType(ir.DoubleType(), [arguments[0].type]).as_pointer()
        address = context.get_constant(types.uintp, UNIFORM)
        return builder.call(builder.inttoptr(address, kind), arguments)

    return REAL(random), generate


@overload_method(Random, "random")
def _random(random):  # type: ignore[no-untyped-def]
    """Return the function that Numba compiles for `random.random()` in a user's rule.

    `random` is the Numba type of the generator. The function draws a float from 0 up to 1.
    """
    return lambda random: _uniform(random)


@overload_method(Random, "integers")
def _integers(random, low, high=None):  # type: ignore[no-untyped-def]
    """Return the function that Numba compiles for `random.integers(...)` in a user's rule.

    The arguments are Numba types. The function draws a whole number below `low` or, if there is a
    `high`, from `low` up to but not including `high`.
    """
    if high is None or isinstance(high, types.NoneType | types.Omitted):
        return lambda random, low, high=None: int(_uniform(random) * low)
    return lambda random, low, high=None: low + int(_uniform(random) * (high - low))


def picker(places: Sequence[int]) -> Any:
    """Return a function for compiled code that selects the members at `places` of a tuple.

    For example, with the indices (2, 0) it turns (a, b, c) into (c, a). So a rule can be called
    with only the facts that it names.
    """

    @intrinsic  # type: ignore[untyped-decorator]
    def pick(_: Any, facts: Any) -> Any:
        """Return the signature and the code generator that select from a tuple of type `facts`."""
        picked = types.Tuple([facts[place] for place in places])

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            """Emit code that builds that tuple, and takes a reference to its members."""
            members = [builder.extract_value(arguments[0], place) for place in places]
            made = context.make_tuple(builder, picked, members)
            context.nrt.incref(builder, picked, made)
            return made

        return picked(facts), generate

    return pick


def _wrap_alignment_rule(rule: Any, pick: Any) -> Any:
    """Wrap a compiled `rule` as the C function that gives a new score, or NaN after an error.

    `pick` chooses, among the facts on offer, those that the rule takes.
    """

    def rescore(event: int, score: float, uses: int, wins: int, step: float, random: Any) -> Any:
        """The new score, 0 to 1, of a word that has just won, lost or been outdone.

        `event` says which of the three, and `score` is the old one. `uses` and `wins` count the
        word's games and successes, and `step` is the setting `score_step`. An error gives NaN.
        """
        facts = score, event == WON, event == LOST, event == OUTDONE, uses, wins, step, random
        try:
            return rule(*pick(facts))
        except Exception:
            return math.nan

    return cfunc(REAL(types.intc, REAL, WHOLE, WHOLE, REAL, RANDOM))(rescore)


def _wrap_topic_rule(rule: Any, pick: Any) -> Any:
    """Wrap a compiled `rule` as the C function that gives the topic's place, or FAILED.

    `pick` chooses, among the facts on offer, those that the rule takes.
    """

    def choose(values: Any, objects: int, channels: int, pair: Any, game: int, random: Any) -> Any:
        """Call the user's rule, and return the row of the topic, or FAILED after an error.

        `values` points to what the speaker senses: so many `objects` × `channels` floats. `pair`
        points to the numbers of the speaker and the hearer.
        """
        facts = carray(values, (objects, channels)), objects, pair[0], pair[1], game, random
        try:
            return rule(*pick(facts))
        except Exception:
            return FAILED

    pointers = types.CPointer(REAL), types.CPointer(WHOLE)
    return cfunc(WHOLE(pointers[0], WHOLE, WHOLE, pointers[1], WHOLE, RANDOM))(choose)


def _wrap_meeting_rule(rule: Any, pick: Any) -> Any:
    """Wrap a compiled `rule` as the C function that overwrites the pair of speaker and hearer.

    `pick` chooses the facts that the rule takes. After an error, the speaker is FAILED.
    """

    def meet(pair: Any, agents: int, game: int, random: Any) -> None:
        """Call the user's rule, and overwrite `pair` with the speaker and the hearer that it gives.

        `pair` points to the two agents' numbers as the engine drew them, and `agents` is the size
        of the population. After an error, the speaker becomes FAILED.
        """
        facts = pair[0], pair[1], agents, game, random
        try:
            pair[0], pair[1] = rule(*pick(facts))
        except Exception:
            pair[0] = FAILED

    return cfunc(types.void(types.CPointer(WHOLE), WHOLE, WHOLE, RANDOM))(meet)


def _is_pair(kind: Any) -> bool:
    """Whether this Numba type is a tuple of two whole numbers."""
    if not isinstance(kind, types.BaseTuple) or len(kind) != 2:
        return False
    return all(isinstance(member, types.Integer) for member in kind)


class Offer(NamedTuple):
    """What one kind of rule may be given, what it must return, and how the engine calls it."""

    facts: dict[str, Any]
    """Their names and types."""
    returns: str
    """What the rule must return, in words for a message."""
    accepts: Callable[[Any], bool]
    """Whether a rule may return this type."""
    bridge: Callable[[Any, Any], Any]
    """Makes the C function, from the compiled rule and the `picker` of its facts."""


OFFERS = {
    "alignment": Offer(
        {"score": REAL}
        | dict.fromkeys(["won", "lost", "outdone"], types.boolean)
        | {"uses": WHOLE, "wins": WHOLE, "step": REAL, "random": RANDOM},
        "a number",
        lambda kind: isinstance(kind, types.Integer | types.Float),
        _wrap_alignment_rule,
    ),
    "topic": Offer(
        {"context": REAL[:, ::1]}
        | dict.fromkeys(["objects", "speaker", "hearer", "game"], WHOLE)
        | {"random": RANDOM},
        "a whole number",
        lambda kind: isinstance(kind, types.Integer),
        _wrap_topic_rule,
    ),
    "meeting": Offer(
        dict.fromkeys(["speaker", "hearer", "agents", "game"], WHOLE) | {"random": RANDOM},
        "two whole numbers",
        _is_pair,
        _wrap_meeting_rule,
    ),
}
