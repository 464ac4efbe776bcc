"""The interfaces of the compiled games. `lexcore.games` checks their input and names their output.

`Society` is the one loop. It holds a `Rulebook`, and a subclass plays the single game: `Naming`,
or `Dialogue` where agents have sensors. `Dialogue` holds a kind of `Concepts`, and leaves to it
all that goes on inside an agent.

In a game, a speaker names one object, the topic, and a hearer tries to find it. An object's place
is its index among those of the game. A game is measured if it gets a `Record`. NONE is -1.
"""

from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from lexcore._ext.rng cimport below, mix
from lexcore._ext.rules cimport Network, Row, Rulebook

cpdef enum Outcome:  # How a game ended, by Steels' cases. Stored runs hold these numbers.
    SUCCESS  # 4(a).
    NO_DISTINCTION  # 1.
    NO_WORD  # 2.
    UNKNOWN_WORD  # 3.
    MISMATCH  # 4(b).
    HEARER_NO_DISTINCTION  # 1, for the hearer.
    POINTING_LOST  # Only where each agent has a percept of its own.

cdef enum:
    RECENT = 200  # Utterances from which the chance level is drawn.
    UNKNOWN = -2  # What `Concepts.interpret` makes of a word that the hearer lacks.

cdef struct Record:  # One game, in the order of lexcore.games.log.FIELDS.
    int64_t game  # Its number, from 1.
    int64_t speaker  # With the next field, the pair that a Meet rule writes.
    int64_t hearer  # NONE in a game for one.
    int64_t outcome  # An Outcome.
    int64_t referent  # What the topic truly is.
    int64_t pointed  # What the hearer took the pointing to mean; only in scenes.
    int64_t guessed  # What it took the words to mean.
    int64_t meaning  # The speaker's meaning, as one number.
    int64_t expression  # Its words, as one number.
    int64_t length  # Words said.
    int64_t chance  # 1 if a recent utterance, drawn at random, would have succeeded.
    int64_t coherent  # 1 if the hearer would have said the same.
    int64_t bounded  # 1 if a search reached its bound.

cdef struct Percept:  # What one agent senses in one game.
    int agent  # NONE for the hearer of a game that has none.
    int topic  # A place in `rows`, or NONE if the agent does not find it.
    vector[Row] rows  # The objects. Two agents who sense just the same have equal pointers.
    vector[double] noisy  # Where `rows` point if the agent's values are not the true ones.

cdef struct Turn:  # The game in progress, as the loop shares it with a kind of concept.
    Percept seen  # By the speaker.
    Percept heard  # By the hearer.
    vector[int64_t] meant  # The speaker's meaning, in the kind's own numbers; for the measures.
    vector[int64_t] said  # Words; empty if the speaker has none.
    int64_t invented  # The word that was coined in this game, or NONE.
    bint bounded  # Whether a search has reached its bound in this game.
    bint telling  # Whether the game will be told as a story.
    Rulebook* rules  # The society's rules,
    uint64_t* random  # its generator,
    int64_t* coined  # and its next unused word.


cdef class Society:
    cdef Rulebook rules  # Who meets whom, the choice of topic, and how scores move.
    cdef Network network  # Who can meet whom.
    cdef uint64_t random  # The state of the one generator.
    cdef readonly int64_t games  # Played so far.
    cdef int64_t coined  # Words so far.
    cdef int64_t utterances  # Games so far in which something was said.
    cdef int64_t next_referent  # Objects so far.
    cdef vector[int64_t] referents  # Each object's lasting number.
    cdef double turnover  # The chance in each game of a new agent,
    cdef double object_turnover  # and of a new object.
    cdef Record now  # The game in progress; complete only if it is measured.
    cdef vector[Record] records  # Since the log was last taken: the measured games,
    cdef vector[int64_t] outcomes  # how many games ended in each Outcome,
    cdef int64_t bounded_games  # and how many reached the bound on a search.

    cdef bint frozen  # Whether games leave the agents and the world as they are.
    cdef dict thawed  # If so, all else that they must leave as it was.
    cdef vector[int64_t] marks  # The games after which a point of the curves is due, last first.
    cdef int64_t mark  # The next of them, or NONE.
    cdef vector[int64_t] stretch  # Since the last point, how many games ended in each Outcome.
    cdef vector[double] points  # Rows of: game, success, discrimination, and the two of `gauge`.
    cdef int64_t halt_from  # The game from which a point may end the run, or NONE.
    cdef readonly bint halted  # Whether one has, since the agents could no longer change.
    cdef dict own  # The users' rules, by setting: their names and their machine code.
    cdef vector[double] shown  # The copy of a context that a user's rule gets.

    cdef int game(self, bint measured) except -1 nogil
    cdef int play_unmeasured(self, int64_t games) except -1 nogil
    cdef bint settled(self) noexcept nogil
    cdef int new_object(self) noexcept nogil
    cdef int add_point(self) except -1 nogil
    cdef void gauge(self, double* readings) noexcept nogil
    cdef int ask_meeting(self) except -1 nogil
    cdef int ask_topic(self, Row* rows, int objects, int channels) except -1 nogil

    cdef inline void tally(self, int outcome, int64_t games) noexcept nogil:
        """Count games that ended in this Outcome."""
        self.outcomes[outcome] += games
        self.stretch[outcome] += games

    cdef inline int meet(self) except -1 nogil:
        """Draw the speaker and the hearer of this game into `now`."""
        self.rules.meet(&self.now.speaker, &self.network, &self.random)
        return self.ask_meeting() if self.rules.own_meet else 0

    cdef inline int choose_topic(self, Row* rows, int objects, int channels) except -1 nogil:
        """The place of the topic among so many `objects`, by the built-in rule or the user's."""
        if self.rules.own_topic:
            return self.ask_topic(rows, objects, channels)
        return self.rules.choose_topic(rows, objects, &self.random)

    cdef inline int aside(self, int purpose, uint64_t count) noexcept nogil:
        """A random number below `count` for a measure. Each `purpose` gets a different one.

        It leaves the generator alone, so measuring changes no game.
        """
        cdef uint64_t state = mix(self.random + purpose)
        return below(&state, count)

    cdef inline int recalled(self) noexcept nogil:
        """The place of a random one of the recent utterances, for the chance level."""
        return self.aside(1, min(self.utterances, <int64_t>RECENT))


cdef class Concepts:
    cdef bint ranged  # Whether it needs values within 0 to 1.

    # In the order of a game. Only be_born, improvise and learn may change an agent.
    cdef int be_born(self, int agent) except -1 nogil
    cdef int perceive(self, Turn& turn) except -1 nogil
    cdef int speak(self, Turn& turn) except -1 nogil
    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil
    cdef int agrees(self, Turn& turn) except -1 nogil
    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil
    cdef int learn(self, Turn& turn, int outcome) except -1 nogil


cdef object table(const void* rows, size_t count, size_t columns, dtype)
cdef object matrix(vector[int64_t]& cells, size_t columns)
cdef vector[int64_t] cells_of(array) except *
