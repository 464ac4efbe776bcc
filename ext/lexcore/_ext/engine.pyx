"""The game loop, and the game of agents that have sensors. engine.pxd explains the parts."""

cimport cython
from libc.math cimport isnan
from libc.string cimport memcpy

from lexcore._ext.rng cimport happens, normal, uniform
from lexcore._ext.rules cimport NONE, Row, rulebook

import numpy as np


cdef class Society:
    def __init__(self, settings, state):
        self.turnover, self.object_turnover = settings.turnover, settings.object_turnover
        self.random, links = state["random"][0], state["links"]
        agents, self.games, self.coined, self.utterances, self.next_referent = state["counters"]
        self.referents = cells_of(state["referents"])
        self.rules, self.network.agents = rulebook(settings, len(links)), agents
        self.outcomes.resize(len(Outcome))
        if len(links):
            self.network.talkers, starts = np.unique(links[:, 0], return_index=True)
            self.network.listeners = links[:, 1].tolist()
            self.network.starts = [*starts.tolist(), len(links)]

    def play(self, int64_t games, int64_t stride):
        """Games whose number is a multiple of `stride` get a record."""
        cdef int64_t _, wait = stride - self.games % stride
        with nogil:
            for _ in range(games):
                wait = (wait or stride) - 1
                self.now.outcome = self.game(not wait)
                self.outcomes[self.now.outcome] += 1
                self.games += 1
                if not wait:
                    self.now.game = self.games
                    self.records.push_back(self.now)

    cdef int game(self, bint measured) except -1 nogil:
        """Play one game, and return its Outcome. If it is `measured`, fill in `now`."""
        raise NotImplementedError

    cdef int new_object(self) noexcept nogil:
        """Give a random object's place to a newcomer."""
        cdef int place = below(&self.random, self.referents.size())
        self.referents[place] = self.next_referent
        self.next_referent += 1
        return place

    def take_log(self):
        """(games of each outcome, games that reached the bound, records) since the last call."""
        records = table(self.records.data(), self.records.size(), sizeof(Record))
        log = matrix(self.outcomes, 1)[:, 0], self.bounded_games, records
        self.outcomes.assign(self.outcomes.size(), 0)
        self.bounded_games = 0
        self.records.clear()
        return log

    def state(self):
        counts = [self.network.agents, self.games, self.coined, self.utterances, self.next_referent]
        return {
            "random": np.array([self.random], np.uint64),
            "counters": np.array(counts, np.int64),
            "referents": matrix(self.referents, 1)[:, 0],
        }


cdef class Concepts:
    """All agents' concepts and words, of one kind. A kind overrides every method, and adds

    state()    its tables, which its constructor takes back;
    story()    what it can tell of the last game, beside the meaning and the words.
    """

    cdef int be_born(self, int agent) except -1 nogil:
        """Make the agent a newborn."""

    cdef int perceive(self, Turn& turn) except -1 nogil:
        """Take in the two percepts."""

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Fill in `meant` and `said`. Returns SUCCESS, NO_DISTINCTION or NO_WORD."""

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Mend the speaker's failure. Returns it, or SUCCESS if there now are words in `said`."""

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said the same. Asked in measured games."""

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the hearer's object that the words pick out, NONE or UNKNOWN.

        Only if the rules say `points_first` may this look at the topic.
        """

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """What both agents take from the game. Returns the Outcome, which it may make finer."""


@cython.final
cdef class Dialogue(Society):
    """Games on contexts drawn from a world, or on scenes. The steps are those of section 3.1."""

    cdef readonly Concepts concepts  # All that goes on inside the agents.
    cdef Turn turn  # The game in progress.
    cdef Turn decoy  # The same game among copies of its topic.
    cdef int guess  # The place of the object that the hearer took the words to mean, or NONE.
    cdef bint talking  # Whether games have a hearer.
    cdef double noise  # The deviation of each sensor's noise.
    cdef vector[vector[int64_t]] recent  # A ring of the last utterances.
    cdef double[:, ::1] world  # Objects × channels.
    cdef vector[int64_t] drawn_in  # For each object, the last game whose context held it.
    cdef vector[int] context  # The objects that were drawn for this game.
    cdef const double[:, ::1] values  # The three arrays of `Scenes`: the objects,
    cdef const int64_t[::1] truths  # their referents,
    cdef const int64_t[:, :, ::1] sides  # and each agent's (first row, objects, topic, agent).
    cdef int64_t scene  # The scene in play; NONE in the world.
    cdef bint staged  # Whether games are on scenes,
    cdef bint shuffled  # and whether on random ones between random agents, or in order.

    def __init__(self, settings, state, Concepts concepts not None):
        super().__init__(settings, state)
        self.concepts, self.noise = concepts, settings.noise
        self.talking, self.turn.rules = settings.game_type.talking, &self.rules
        self.turn.random, self.turn.coined, self.turn.heard.topic = &self.random, &self.coined, NONE
        self.decoy.heard.agent = self.decoy.heard.topic = NONE
        self.world = np.array(state["world"], np.float64, order="C")
        self.drawn_in.assign(self.referents.size(), NONE)
        self.context.resize(settings.context)
        self.recent.resize(RECENT)
        for place, word in state["recent"].tolist():
            self.recent.at(place).push_back(word)
        for place in range(min(self.utterances, <int64_t>RECENT)):
            if self.recent[place].empty():
                raise ValueError("a recent utterance is missing")

    def stage(self, scenes, bint shuffled, bint telling):
        """Set where the next games are played: on `Scenes` or, given None, in the world."""
        self.staged, self.shuffled, self.turn.telling = scenes is not None, shuffled, telling
        self.scene = NONE
        if self.staged:
            self.values, self.truths, self.sides = scenes.values, scenes.referents, scenes.sides

    cdef int game(self, bint measured) except -1 nogil:
        cdef int outcome
        # Steps 1 and 2: two agents, what each senses, and the topic.
        if self.staged:
            self.show_scene()
        else:
            self.draw_context()
        if measured and not self.talking:
            self.now.chance = self.noise > 0 and self.singles_out_a_copy()
        self.guess, self.turn.invented, self.turn.bounded = NONE, NONE, False
        self.turn.said.clear()
        self.concepts.perceive(self.turn)
        # Steps 3 and 4: the speaker's meaning and words.
        outcome = self.concepts.speak(self.turn)
        if outcome != SUCCESS:
            outcome = self.concepts.improvise(self.turn, outcome)
        if measured and self.talking:
            self.probe()
        # Step 5: the hearer's reading, and what both learn.
        if self.talking and outcome == SUCCESS:
            outcome = self.hear()
        outcome = self.concepts.learn(self.turn, outcome)
        self.bounded_games += self.turn.bounded
        if measured:
            self.record()
        return outcome

    cdef inline int draw_context(self) except -1 nogil:
        """Distinct objects of the world, which both agents sense."""
        cdef int place, drawn, channel, objects = self.context.size()
        if happens(&self.random, self.object_turnover):
            place = self.new_object()
            for channel in range(self.world.shape[1]):
                if not isnan(self.world[place, channel]):
                    self.world[place, channel] = uniform(&self.random)
        self.cast(NONE, NONE)
        self.turn.seen.rows.resize(objects)
        for place in range(objects):
            drawn = below(&self.random, self.drawn_in.size())
            while self.drawn_in[drawn] == self.games:
                drawn = below(&self.random, self.drawn_in.size())
            self.drawn_in[drawn], self.context[place] = self.games, drawn
            self.turn.seen.rows[place] = &self.world[drawn, 0]
        if self.talking:
            self.turn.heard.rows = self.turn.seen.rows
        self.sense(self.turn.seen, &self.random)
        place = self.rules.choose_topic(self.turn.seen.rows.data(), objects, &self.random)
        self.turn.seen.topic = place
        if self.talking:
            self.turn.heard.topic = place
            self.sense(self.turn.heard, &self.random)

    cdef int show_scene(self) except -1 nogil:
        self.scene = below(&self.random, self.sides.shape[0]) if self.shuffled else self.scene + 1
        cdef const int64_t* side = &self.sides[self.scene, 0, 0]
        self.cast(NONE if self.shuffled else side[3], side[7])
        self.show(self.turn.seen, side)
        return self.show(self.turn.heard, side + 4) if self.talking else 0

    cdef inline int show(self, Percept& percept, const int64_t* side) except -1 nogil:
        percept.topic = side[2]
        percept.rows.resize(side[1])
        for place in range(side[1]):
            percept.rows[place] = &self.values[side[0] + place, 0]
        return self.sense(percept, &self.random)

    cdef inline int cast(self, int speaker, int hearer) except -1 nogil:
        """The two agents, after any turnover. Given no speaker, the rules pick both."""
        if happens(&self.random, self.turnover):
            self.concepts.be_born(below(&self.random, self.network.agents))
        if speaker == NONE:
            self.rules.meet(&self.now.speaker, &self.network, &self.random)
        else:
            self.now.speaker, self.now.hearer = speaker, hearer if self.talking else NONE
        self.turn.seen.agent, self.turn.heard.agent = self.now.speaker, self.now.hearer

    cdef inline int sense(self, Percept& percept, uint64_t* random) except -1 nogil:
        """Turn true values into the agent's own. All that sensors do to a value belongs here."""
        cdef size_t place, channel, channels = self.world.shape[1]
        cdef double value
        if self.noise > 0:
            percept.noisy.resize(percept.rows.size() * channels)
            for place in range(percept.rows.size()):
                for channel in range(channels):
                    value = percept.rows[place][channel]
                    if not isnan(value):
                        value = min(max(value + self.noise * normal(random), 0.0), 1.0)
                    percept.noisy[place * channels + channel] = value
                percept.rows[place] = &percept.noisy[place * channels]

    cdef inline int hear(self) except -1 nogil:
        cdef int reading = self.concepts.interpret(self.turn, self.turn.said)
        self.guess = NONE if reading == UNKNOWN else reading
        self.recent[self.utterances % RECENT] = self.turn.said
        self.utterances += 1
        if self.turn.heard.topic == NONE:
            return POINTING_LOST
        if reading == self.turn.heard.topic:
            return SUCCESS
        return UNKNOWN_WORD if reading == UNKNOWN else MISMATCH

    cdef int singles_out_a_copy(self) except -1 nogil:
        """Whether noise alone would do: the agent tries the topic among copies of it."""
        cdef uint64_t random = mix(self.random + 3)
        cdef int topic = self.turn.seen.topic
        cdef Row truth
        if self.staged:
            truth = &self.values[self.sides[self.scene, 0, 0] + topic, 0]
        else:
            truth = &self.world[self.context[topic], 0]
        self.decoy.seen.agent, self.decoy.seen.topic = self.turn.seen.agent, topic
        self.decoy.seen.rows.assign(self.turn.seen.rows.size(), truth)
        self.sense(self.decoy.seen, &random)
        self.concepts.perceive(self.decoy)
        return self.concepts.speak(self.decoy) == SUCCESS

    cdef int probe(self) except -1 nogil:
        """Ask the hearer what the measures need, before it learns. Nothing is changed."""
        cdef bint bounded = self.turn.bounded
        cdef int reading
        self.now.chance = self.now.coherent = False
        if self.turn.heard.topic != NONE:
            self.now.coherent = self.concepts.agrees(self.turn)
            if self.utterances and not self.turn.said.empty():
                reading = self.concepts.interpret(self.turn, self.recent[self.recalled()])
                self.now.chance = reading == self.turn.heard.topic
        self.turn.bounded = bounded

    cdef void record(self) noexcept nogil:
        self.now.referent = self.referent(0, self.turn.seen.topic)
        self.now.pointed = self.referent(1, self.turn.heard.topic) if self.staged else NONE
        self.now.guessed = self.referent(1, self.guess)
        self.now.meaning, self.now.expression = label_of(self.turn.meant), label_of(self.turn.said)
        self.now.length, self.now.bounded = self.turn.said.size(), self.turn.bounded

    cdef int64_t referent(self, int side, int place) noexcept nogil:
        """What an object of the speaker (side 0) or of the hearer truly is."""
        if place == NONE:
            return NONE
        if self.staged:
            return self.truths[self.sides[self.scene, side, 0] + place]
        return self.referents[self.context[place]]

    def story(self):
        """What the last game's record leaves out. Objects are referents or, in a scene, places."""
        places = range(self.turn.seen.rows.size())
        return self.concepts.story() | {
            "context": places if self.staged else [self.referent(0, place) for place in places],
            "topic": self.turn.seen.topic if self.staged else self.now.referent,
            "pointed": self.turn.heard.topic if self.staged else self.now.referent,
            "guess": self.guess if self.staged else self.now.guessed,
            "meant": self.turn.meant,
            "words": self.turn.said,
            "invented": self.turn.invented,
        }

    def state(self):
        recent = [(place, word) for place in range(RECENT) for word in self.recent[place]]
        own = {"world": np.array(self.world), "recent": np.array(recent, np.int64).reshape(-1, 2)}
        return super().state() | own | self.concepts.state()


cdef inline int64_t label_of(vector[int64_t]& parts) noexcept nogil:
    """One number for a set: NONE, its only member, or a hash below NONE."""
    cdef uint64_t digest = 0
    if parts.size() <= 1:
        return parts[0] if parts.size() else NONE
    for i in range(parts.size()):
        digest = mix(digest + parts[i] + 1)
    return -2 - <int64_t>(digest >> 2)


cdef object table(const void* rows, size_t count, size_t row_bytes):
    """A copy of `count` rows of 64-bit integers, as a matrix."""
    result = np.empty((count, row_bytes // 8), np.int64)
    cdef int64_t[:, ::1] cells = result
    if count:
        memcpy(&cells[0, 0], rows, count * row_bytes)
    return result


cdef object matrix(vector[int64_t]& cells, size_t columns):
    return table(cells.data(), cells.size() // columns, 8 * columns)


cdef vector[int64_t] cells_of(array) except *:
    """A copy of a table, row after row. It spares other modules the bulk of memoryviews."""
    cdef const int64_t[::1] flat = array.ravel()
    cdef vector[int64_t] cells = vector[int64_t](flat.shape[0])
    if flat.shape[0]:
        memcpy(cells.data(), &flat[0], 8 * flat.shape[0])
    return cells
