"""The rules that the game loop holds: who meets whom, the choice of topic, and how scores move.

Each is a plain C function. To add one, write a function of one of the first three types, and pick
it in `rulebook`. Users' rules have the other three, and nothing that they return is trusted.

`pair` points to the numbers of the speaker and the hearer, and `random` to the generator's state.
The topic is the object that the speaker talks about. An association ties a word to a meaning: its
`score` is in millionths, `uses` counts its games and `wins` its successes.
"""

from libc.math cimport isnan
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from lexcore._ext.rng cimport below, happens

cdef enum:
    NONE = -1  # No agent, object or word.
    FULL_SCORE = 1000000  # Scores are millionths. At 0 or less, an association is dropped.

cdef enum Event:  # What has happened to an association of a word with a meaning.
    WON  # It was used with success.
    LOST  # It was used in a failure.
    OUTDONE  # A rival for its word or its meaning has won.

cdef struct Member:  # An agent that belongs to a group.
    int agent
    int first  # The place of its group's first member among all members,
    int size  # and the agents in its group.

cdef struct Network:
    int agents  # In the population.
    vector[int] talkers  # The agents that have a neighbour. Empty where all meet all.
    vector[int] starts  # talkers[i] is heard by listeners[starts[i]:starts[i + 1]].
    vector[int] listeners  # The neighbours of each talker in turn.
    vector[Member] members  # The agents, group after group. Empty unless there are several groups.
    double contact  # The chance that a game is between two groups.
    int64_t lessons  # Given so far, while the talkers teach.

ctypedef const double* Row  # An object's value on each channel: 0 to 1, or NaN where it has none.

ctypedef void (*Meet)(int64_t* pair, Network* network, uint64_t* random) noexcept nogil
ctypedef int (*ChooseTopic)(Row* rows, int objects, uint64_t* random) noexcept nogil
ctypedef int64_t (*Rescore)(Event, int64_t score, int64_t uses, int64_t wins, Rulebook*) noexcept nogil

# lexcore/games/own/bridges.py makes these, and names their parameters.
ctypedef void (*OwnMeet)(int64_t*, int64_t, int64_t, uint64_t*) noexcept nogil
ctypedef int64_t (*OwnTopic)(double*, int64_t, int64_t, int64_t*, int64_t, uint64_t*) noexcept nogil
ctypedef double (*OwnRescore)(int, double, int64_t, int64_t, double, uint64_t*) noexcept nogil

cdef struct Fault:  # The first call for which a user's rule gave no score.
    bint happened
    Event event
    int64_t score
    int64_t uses
    int64_t wins

cdef struct Rulebook:
    Meet meet  # Writes the speaker, then the hearer or NONE.
    ChooseTopic choose_topic  # Among the speaker's objects. `rows` is NULL if it has no sensors.
    Rescore rescore  # An association's new score. NULL if words have no scores.
    int step  # The setting `score_step`, in millionths.
    bint inhibits  # Whether a winner's rivals are rescored too.
    bint points_first  # Whether the hearer is shown the topic before it interprets the words.
    bint teaching  # Whether speakers are frozen: they coin nothing, and only hearers learn.
    OwnMeet own_meet  # A user's, which may change the pair that `meet` drew; or NULL.
    OwnTopic own_topic  # A user's, in place of `choose_topic`; or NULL.
    OwnRescore own_rescore  # A user's, which `by_own_rule` calls.
    uint64_t* random  # The society's generator, for that.
    Fault fault


cdef inline int divide(Network& network, Rulebook& rules, groups) except -1:
    """Make the `rules` draw meetings by groups, and list the groups' members in the `network`.

    `groups` is a NumPy array of each agent's group or NONE, and may be empty. Nothing changes
    unless at least two groups have two or more agents.
    """
    cdef int first = 0
    members = {}
    for agent, group in enumerate(groups.tolist()):
        members.setdefault(group, []).append(agent)
    talking = [fellows for group, fellows in members.items() if group != NONE and len(fellows) > 1]
    if len(talking) > 1:
        rules.meet = in_groups
        for fellows in talking:
            for agent in fellows:
                network.members.push_back(Member(agent, first, len(fellows)))
            first += len(fellows)


cdef inline Rulebook rulebook(settings, bint networked):
    """The rules that some GameSettings ask for. `networked` says that not all agents meet."""
    cdef Rulebook rules
    memset(&rules, 0, sizeof(rules))
    rules.meet, rules.choose_topic = any_two, first_drawn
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
    elif settings.alignment != "minimal":
        rules.rescore, rules.inhibits = by_own_rule, True
    rules.step = round(settings.score_step * FULL_SCORE)
    rules.points_first = settings.game_type.points_first
    return rules


cdef inline void alone(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    """Draw one agent into `pair`, with NONE as its hearer, for the discrimination game."""
    pair[0], pair[1] = below(random, network.agents), NONE


cdef inline void any_two(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    """Draw a speaker and a different hearer into `pair`, from the whole population."""
    cdef int speaker = below(random, network.agents)
    cdef int other = below(random, network.agents - 1)
    pair[0], pair[1] = speaker, other + (other >= speaker)


cdef inline void neighbours(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    """Draw into `pair` a speaker that has neighbours, and one of those as the hearer."""
    cdef int talker = below(random, network.talkers.size())
    cdef int first = network.starts[talker]
    pair[0] = network.talkers[talker]
    pair[1] = network.listeners[first + below(random, network.starts[talker + 1] - first)]


cdef inline void in_groups(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    """Draw into `pair` two agents of different groups, with the chance `contact`, or of one."""
    cdef bint between = happens(random, network.contact)
    if not between and not network.talkers.empty():
        neighbours(pair, network, random)
        return
    cdef int other, place = below(random, network.members.size())
    cdef Member speaker = network.members[place]
    if between:  # Skip the speaker's group.
        other = below(random, network.members.size() - speaker.size)
        other += speaker.size * (other >= speaker.first)
    else:  # Skip the speaker.
        other = speaker.first + below(random, speaker.size - 1)
        other += other >= place
    pair[0], pair[1] = speaker.agent, network.members[other].agent


cdef inline void next_lesson(int64_t* pair, Network* network, uint64_t* random) noexcept nogil:
    """Put the next teacher and its pupil into `pair`. Turns go round, so all hear as much."""
    cdef int talker = network.lessons % network.talkers.size()
    network.lessons += 1
    pair[0], pair[1] = network.talkers[talker], network.listeners[network.starts[talker]]


cdef inline int first_drawn(Row* rows, int objects, uint64_t* random) noexcept nogil:
    """Return 0 as the topic's index. A context is drawn in random order, so that is random."""


cdef inline int any_object(Row* rows, int objects, uint64_t* random) noexcept nogil:
    """Choose a random one of so many `objects` as the topic."""
    return below(random, objects)


cdef inline int64_t success_rate(
    Event event, int64_t score, int64_t uses, int64_t wins, Rulebook* rules
) noexcept nogil:
    """The new score, (wins + 1) / (uses + 2) of FULL_SCORE: Laplace's rule. It is never 0."""
    return <int64_t>((wins + 1.0) / (uses + 2.0) * (FULL_SCORE - 1)) + 1


cdef inline int64_t lateral_inhibition(
    Event event, int64_t score, int64_t uses, int64_t wins, Rulebook* rules
) noexcept nogil:
    """The new score: one step higher after a win, up to FULL_SCORE, and else one step lower."""
    return min(score + rules.step, <int64_t>FULL_SCORE) if event == WON else score - rules.step


cdef inline int64_t by_own_rule(
    Event event, int64_t score, int64_t uses, int64_t wins, Rulebook* rules
) noexcept nogil:
    """The new score, 0 to FULL_SCORE, by the user's rule, which works in scores from 0 to 1.

    If the rule fails, the score stays, and the first such fault is noted for the loop to report.
    """
    cdef double full = FULL_SCORE
    cdef double step = rules.step / full
    cdef double new = rules.own_rescore(event, score / full, uses, wins, step, rules.random)
    if not isnan(new):
        return <int64_t>(min(max(new, 0.0), 1.0) * full + 0.5)
    if not rules.fault.happened:
        rules.fault = Fault(True, event, score, uses, wins)
    return score
