"""The game loop. engine.pxd declares and explains the fields.

In a game, a speaker names one object, the topic, and a hearer tries to find it. An Outcome says how
the game ended. A game is measured if it gets a record, and frozen if nobody learns from it.
`settings` are `GameSettings`, and a `state` is a population as a dict of the named arrays that
lexcore.games.state describes. A `Turn` is the game in progress. NONE is -1.
"""

from libc.string cimport memcpy

from lexcore._ext.rng cimport uniform
from lexcore._ext.rules cimport (
    FULL_SCORE, LOST, NONE, OUTDONE, WON, OwnMeet, OwnRescore, OwnTopic, divide, next_lesson,
    rulebook
)

import numpy as np

from lexcore.errors import LexcoreError

# For users' rules: the generator's address, the events, and the answer of one that has failed.
UNIFORM = <size_t>&uniform
EVENTS = {"won": WON, "lost": LOST, "outdone": OUTDONE}
FAILED = -(2**62)


cdef class Society:
    """A population and the loop over its games. A subclass plays the single game."""
    def __init__(self, settings, state):
        """Take the rules from the `settings`, and the counters and the network from the `state`."""
        self.turnover, self.object_turnover = settings.turnover, settings.object_turnover
        self.random, links = state["random"][0], state["links"]
        agents, self.games, self.coined, self.utterances, self.next_referent = state["counters"]
        self.referents = cells_of(state["referents"])
        self.rules, self.network.agents = rulebook(settings, len(links)), agents
        self.rules.random, self.mark, self.halt_from = &self.random, NONE, NONE
        self.outcomes.resize(len(Outcome))
        self.stretch.resize(len(Outcome))
        if len(links):
            self.network.talkers, starts = np.unique(links[:, 0], return_index=True)
            self.network.listeners = links[:, 1].tolist()
            self.network.starts = [*starts.tolist(), len(links)]
        divide(self.network, self.rules, state["groups"])

    def set_contact(self, double share):
        """From now on, this share of the games is between agents of different groups."""
        self.network.contact = share

    def teach(self):
        """From now on, each talker of the network teaches its listener, and is itself frozen."""
        self.rules.meet, self.rules.teaching = next_lesson, True

    def adopt(self, own):
        """Use the users' own rules from now on, and the built-in ones for all others.

        `own` maps "meeting", "topic" or "alignment" to a pair: the rule's name, and a compiled C
        function with an `address`.
        """
        self.own = own
        addresses = {setting: code.address for setting, (_, code) in own.items()}
        self.rules.own_meet = <OwnMeet><size_t>addresses.get("meeting", 0)
        self.rules.own_topic = <OwnTopic><size_t>addresses.get("topic", 0)
        self.rules.own_rescore = <OwnRescore><size_t>addresses.get("alignment", 0)

    def play(self, int64_t games, int64_t stride):
        """Play so many `games`, or fewer if the run halts as `watch` allows.

        Games whose number is a multiple of `stride` get a record. If a user's rule for scores has
        failed, an error is raised after the last game.
        """
        cdef int64_t stop, end = self.games + games
        cdef int64_t next_record = self.games + stride - self.games % stride
        with nogil:
            while self.games < end and (self.frozen or not self.halted):
                if self.games + 1 == next_record:
                    self.now.outcome = self.game(True)
                    self.tally(self.now.outcome, 1)
                    self.games += 1
                    self.now.game = self.games
                    self.records.push_back(self.now)
                    next_record += stride
                else:
                    stop = min(end, next_record - 1)
                    if self.games < self.mark < stop:
                        stop = self.mark
                    self.play_unmeasured(stop - self.games)
                if self.games == self.mark:
                    self.add_point()
        if self.rules.fault.happened:
            fault, self.rules.fault.happened = self.rules.fault, False
            (event,) = [name for name in EVENTS if EVENTS[name] == fault.event]
            raise self.blame(
                "alignment",
                f"failed, or gave NaN, with {event}=True, score={fault.score / <double>FULL_SCORE}, "
                f"uses={fault.uses} and wins={fault.wins}",
            )

    def freeze(self):
        """Stop all learning until `thaw`, and save the counters and the generator for it."""
        self.thawed = {"all": (self.random, self.games, self.utterances, self.mark, self.stretch)}
        self.frozen, self.random, self.mark = True, mix(self.random + 4), NONE

    def thaw(self):
        """Go on from where `freeze` was called, as if the frozen games had not been played."""
        self.random, self.games, self.utterances, self.mark, self.stretch = self.thawed["all"]
        self.frozen = False

    def watch(self, marks, halt_from=None):
        """Add a point to the curves after each of these games, which must rise.

        From game `halt_from` on, a point is the last if the agents can no longer change and all
        games since the point before have succeeded. Only frozen games are played after that.
        """
        self.halt_from, self.halted = NONE if halt_from is None else halt_from, False
        self.marks = cells_of(np.append(NONE, marks[::-1]))
        self.mark = self.marks.back()
        self.stretch.assign(self.stretch.size(), 0)
        self.points.clear()

    def curves(self):
        """Return the points since `watch`, as an array of shape (points, 5).

        The columns are the game's number, the shares of success and of discrimination since the
        point before, and the two readings of `gauge`.
        """
        return table(self.points.data(), self.points.size() // 5, 5, np.float64)

    cdef int add_point(self) except -1 nogil:
        """Add a point for the games since the last one to the curves, and see if the run may halt.
        """
        cdef double value, games = 0
        for outcome in range(self.stretch.size()):
            games += self.stretch[outcome]
        cdef double success = self.stretch[<int>SUCCESS] / games
        cdef double discrimination = 1 - self.stretch[<int>NO_DISTINCTION] / games
        cdef double[2] gauged = [0, 0]
        self.gauge(gauged)
        for value in (<double>self.games, success, discrimination, gauged[0], gauged[1]):
            self.points.push_back(value)
        if self.halt_from != NONE and self.games >= self.halt_from and success == 1:
            self.halted = self.settled()
        self.stretch.assign(self.stretch.size(), 0)
        self.marks.pop_back()
        self.mark = self.marks.back()

    cdef void gauge(self, double* readings) noexcept nogil:
        """Write up to two cheap measures of the agents into `readings`, for the curves.

        Here there are none. The naming game has some.
        """

    cdef bint settled(self) noexcept nogil:
        """Whether no game can change the agents' words. The caller rules out newcomers."""
        return False

    cdef int ask_meeting(self) except -1 nogil:
        """Let the user's rule replace the speaker and the hearer in `now`, and check its answer."""
        cdef bint alone = self.now.hearer == NONE
        cdef int64_t agents = self.network.agents
        self.rules.own_meet(&self.now.speaker, agents, self.games + 1, &self.random)
        cdef int64_t speaker = self.now.speaker, hearer = self.now.hearer
        if alone:
            self.now.hearer = NONE
        if 0 <= speaker < agents and (alone or (0 <= hearer < agents and hearer != speaker)):
            return 0
        with gil:
            gave = f"gave {speaker} and {hearer}, not two different agents from 0 to {agents - 1},"
            raise self.blame("meeting", self.in_this_game(speaker, gave))

    cdef int ask_topic(self, Row* rows, int objects, int channels) except -1 nogil:
        """Return the index of the topic that the user's rule picks, after checking it.

        `rows` point to the values of so many `objects` on so many `channels`, of which the rule
        gets a copy. In the naming game there are no channels.
        """
        self.shown.resize(max(objects * channels, 1))
        for place in range(objects if channels else 0):
            memcpy(&self.shown[place * channels], rows[place], channels * sizeof(double))
        cdef int64_t topic = self.rules.own_topic(
            self.shown.data(), objects, channels, &self.now.speaker, self.games + 1, &self.random
        )
        if 0 <= topic < objects:
            return topic
        with gil:
            gave = f"gave {topic}, not an object from 0 to {objects - 1},"
            raise self.blame("topic", self.in_this_game(topic, gave))

    def in_this_game(self, answer, gave):
        """Return the end of a message on a user's rule that gave a bad `answer` in this game.

        The text `gave` describes the answer, and is used unless the answer is FAILED.
        """
        failed = "raised an error, as an index past the end does,"
        return f"{failed if answer == FAILED else gave} in game {self.games + 1:,}"

    def blame(self, setting, what):
        """Return an error that names the user's rule for this `setting`, and says `what` it did."""
        return LexcoreError(f"the {setting} rule {self.own[setting][0]} {what}")

    cdef int game(self, bint measured) except -1 nogil:
        """Play one game, and return its Outcome. If it is `measured`, fill in `now`."""
        raise NotImplementedError

    cdef int play_unmeasured(self, int64_t games) except -1 nogil:
        """Play and count games that get no record. A subclass may have a faster way."""
        cdef int64_t _
        for _ in range(games):
            self.tally(self.game(False), 1)
            self.games += 1

    cdef int new_object(self) noexcept nogil:
        """Give a random row of the world the number of a new object, and return that row."""
        cdef int place = below(&self.random, self.referents.size())
        self.referents[place] = self.next_referent
        self.next_referent += 1
        return place

    def take_log(self):
        """Return what has happened since the last call, and forget it.

        That is the number of games for each Outcome, the number in which a search reached its
        bound, and the records, of shape (measured games, fields of a Record).
        """
        records = table(self.records.data(), self.records.size(), sizeof(Record) // 8, np.int64)
        log = matrix(self.outcomes, 1)[:, 0], self.bounded_games, records
        self.outcomes.assign(self.outcomes.size(), 0)
        self.bounded_games = 0
        self.records.clear()
        return log

    def state(self):
        """Return the generator, the counters and the objects' numbers, as arrays by name."""
        counts = [self.network.agents, self.games, self.coined, self.utterances, self.next_referent]
        return {
            "random": np.array([self.random], np.uint64),
            "counters": np.array(counts, np.int64),
            "referents": matrix(self.referents, 1)[:, 0],
        }

    def outline(self):
        """Return as much of the state as is needed to count words and concepts. Here it is all."""
        return self.state()


cdef class Concepts:
    """All agents' concepts and words, of one kind. A kind overrides every C method, and adds

    state()    its tables, which its constructor takes back;
    story()    what it can tell of the last game, beside the meaning and the words.
    """

    def outline(self):
        """Return as much of its tables as is needed to count words and concepts. Here it is all."""
        return self.state()

    cdef int be_born(self, int agent) except -1 nogil:
        """Replace the `agent` of this number by one that knows nothing."""

    cdef int perceive(self, Turn& turn) except -1 nogil:
        """Take in the two percepts."""

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Fill in `meant` and `said`. Returns SUCCESS, NO_DISTINCTION or NO_WORD."""

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Let a speaker that failed with this `outcome` coin a word or refine its concepts.

        Returns the outcome as it was, or SUCCESS if there now are words in `turn.said`.
        """

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said the same. Asked in measured games."""

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the hearer's object that the words pick out, NONE or UNKNOWN.

        Only if the rules say `points_first` may this look at the topic.
        """

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """What both agents take from the game. Returns the Outcome, which it may make finer."""


cdef object table(const void* rows, size_t count, size_t columns, dtype):
    """Copy `count` rows of C memory into a NumPy array of this `dtype`, with so many `columns`."""
    result = np.empty((count, columns), dtype)
    cdef unsigned char[:, ::1] cells = result.view(np.uint8)
    if count:
        memcpy(&cells[0, 0], rows, result.nbytes)
    return result


cdef object matrix(vector[int64_t]& cells, size_t columns):
    """Copy the flat `cells` into a NumPy array of int64, with so many `columns`."""
    return table(cells.data(), cells.size() // columns, columns, np.int64)


cdef vector[int64_t] cells_of(array) except *:
    """Copy a NumPy `array` of int64 into a flat C++ vector, row after row.

    It spares other modules the bulk of the code for memoryviews.
    """
    cdef const int64_t[::1] flat = array.ravel()
    cdef vector[int64_t] cells = vector[int64_t](flat.shape[0])
    if flat.shape[0]:
        memcpy(cells.data(), &flat[0], 8 * flat.shape[0])
    return cells
