"""The rules that the game loop holds: who meets whom, the choice of topic, and how scores move.

Each is a plain C function, so the loop can as well hold one that was compiled elsewhere. To add a
rule, write a function of one of the three types, and pick it in `rulebook`.
"""

from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from lexcore._ext.rng cimport below

cdef enum:
    NONE = -1  # No agent, object or word.
    FULL_SCORE = 1000000  # Scores are millionths. At 0 or less, an association is dropped.

cdef enum Event:  # What has happened to an association of a word with a meaning.
    WON  # It was used with success.
    LOST  # It was used in a failure.
    OUTDONE  # A rival for its word or its meaning has won.

cdef struct Network:
    int agents  # In the population.
    vector[int] talkers  # The agents that have a neighbour. Empty where all meet all.
    vector[int] starts  # talkers[i] is heard by listeners[starts[i]:starts[i + 1]].
    vector[int] listeners  # The neighbours of each talker in turn.

ctypedef const double* Row  # An object's value on each channel: 0 to 1, or NaN where it has none.

ctypedef void (*Meet)(int64_t* pair, Network* network, uint64_t* random) noexcept nogil
ctypedef int (*ChooseTopic)(Row* rows, int objects, uint64_t* random) noexcept nogil
ctypedef int64_t (*Rescore)(Event, int64_t score, int64_t uses, int64_t wins, int) noexcept nogil

cdef struct Rulebook:
    Meet meet  # Writes the speaker, then the hearer or NONE.
    ChooseTopic choose_topic  # Among the speaker's objects. `rows` is NULL if it has no sensors.
    Rescore rescore  # An association's new score, given `step`. NULL if words have no scores.
    int step  # The setting `score_step`, in millionths.
    bint inhibits  # Whether a winner's rivals are rescored too.
    bint points_first  # Whether the hearer is shown the topic before it interprets the words.


cdef inline Rulebook rulebook(settings, bint networked):
    """The rules that some GameSettings ask for."""
    cdef Rulebook rules = Rulebook(any_two, first_drawn, NULL, 0, False, False)
    if not settings.game_type.talking:
        rules.meet = alone
    elif networked:
        rules.meet = neighbours
    if not settings.game_type.sensing:
        rules.choose_topic = any_object
    if settings.alignment == "counts":
        rules.rescore = success_rate
    elif settings.alignment == "inhibition":
        rules.rescore, rules.inhibits = lateral_inhibition, True
    rules.step = round(settings.score_step * FULL_SCORE)
    rules.points_first = settings.game_type.points_first
    return rules


cdef inline void alone(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    pair[0], pair[1] = below(random, network.agents), NONE


cdef inline void any_two(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    cdef int speaker = below(random, network.agents)
    cdef int other = below(random, network.agents - 1)
    pair[0], pair[1] = speaker, other + (other >= speaker)


cdef inline void neighbours(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    cdef int talker = below(random, network.talkers.size())
    cdef int first = network.starts[talker]
    pair[0] = network.talkers[talker]
    pair[1] = network.listeners[first + below(random, network.starts[talker + 1] - first)]


cdef inline int first_drawn(Row* rows, int objects, uint64_t* random) noexcept nogil:
    """A context is drawn in random order, so its first object is a random one."""


cdef inline int any_object(Row* rows, int objects, uint64_t* random) noexcept nogil:
    return below(random, objects)


cdef inline int64_t success_rate(
    Event event, int64_t score, int64_t uses, int64_t wins, int step
) noexcept nogil:
    """Laplace's rule of succession, which never reaches 0."""
    return <int64_t>((wins + 1.0) / (uses + 2.0) * (FULL_SCORE - 1)) + 1


cdef inline int64_t lateral_inhibition(
    Event event, int64_t score, int64_t uses, int64_t wins, int step
) noexcept nogil:
    return min(score + step, <int64_t>FULL_SCORE) if event == WON else score - step
