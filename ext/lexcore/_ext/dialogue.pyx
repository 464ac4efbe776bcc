"""The game of agents that have sensors. engine.pxd explains the parts.

A speaker names one object, the topic, among those of a context, and a hearer tries to find it. A
percept is what one agent senses of the context, and an object's place is its index there. Its
referent is its lasting number. A scene is a ready-made pair of percepts, which can be played in
place of a context from the world. A label is one number for a set of words or features: the only
member, NONE (-1) for none, or a hash. A game is measured if it gets a record.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from lexcore._ext.engine cimport *
from lexcore._ext.rng cimport below, happens, mix, uniform
from lexcore._ext.rules cimport NONE, Row, Rulebook
from lexcore._ext.sensors cimport QUANTILE_BITS, Sensors, read

from functools import cache
from statistics import NormalDist

import numpy as np


@cache
def normal_quantiles():
    """A table of the standard normal distribution's quantiles, evenly spaced in probability.

    Drawing noise from it is ten times as fast as Box-Muller.
    """
    shares = (np.arange(1 << QUANTILE_BITS) + 0.5) / (1 << QUANTILE_BITS)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


@cython.final
cdef class Dialogue(Society):
    """Games on contexts drawn from a world, or on recorded scenes.

    The numbered steps are those of Steels, "Constructing and Sharing Perceptual Distinctions",
    section 3.1. A game is frozen if nobody learns from it.
    """

    cdef readonly Concepts concepts  # All that goes on inside the agents.
    cdef Turn turn  # The game in progress.
    cdef Turn decoy  # The same game among copies of its topic.
    cdef int guess  # The place of the object that the hearer took the words to mean, or NONE.
    cdef bint talking  # Whether games have a hearer.
    cdef Sensors sensors  # Between the true values and each agent.
    cdef vector[vector[int64_t]] recent  # A ring of the last utterances.
    cdef unordered_map[int64_t, vector[int64_t]] sets  # The members of each set that has a hash.
    cdef double[:, ::1] world  # Objects × channels.
    cdef vector[int64_t] present  # The objects that contexts are drawn from.
    cdef vector[int64_t] drawn_in  # For each object, the last game whose context held it.
    cdef vector[int] context  # The objects that were drawn for this game.
    cdef const double[:, ::1] values  # The three arrays of `Scenes`: the objects,
    cdef const int64_t[::1] truths  # their referents,
    cdef const int64_t[:, :, ::1] sides  # and each agent's (first row, objects, topic, agent).
    cdef int64_t scene  # The scene in play; NONE in the world.
    cdef bint staged  # Whether games are on scenes,
    cdef bint shuffled  # and whether on random ones, or in order.

    def __init__(self, settings, state, Concepts concepts not None):
        """Build the engine from `GameSettings`, a `state` of named arrays, and the `concepts`.

        Those hold the agents' words and meanings, and must have been built from the same state.
        """
        super().__init__(settings, state)
        self.concepts = concepts
        self.talking, self.turn.rules = settings.game_type.talking, &self.rules
        self.turn.random, self.turn.coined, self.turn.heard.topic = &self.random, &self.coined, NONE
        self.decoy.heard.agent = self.decoy.heard.topic = NONE
        self.world = np.array(state["world"], np.float64, order="C")
        self.sensors.channels, self.sensors.ranged = self.world.shape[1], concepts.ranged
        self.drawn_in.assign(self.referents.size(), NONE)
        self.context.resize(settings.context)
        self.recent.resize(RECENT)
        for place, word in state["recent"].tolist():
            self.recent.at(place).push_back(word)
        for place in range(min(self.utterances, <int64_t>RECENT)):
            if self.recent[place].empty():
                raise ValueError("a recent utterance is missing")

    def arrange(self, present, noise, offsets):
        """Set the rows of the world that are in play, and each sensor's noise and offset.

        `noise` (standard deviations) and `offsets` have shape (agents, channels), or one row for
        all.
        """
        self.present = cells_of(present)
        self.sensors.stride = self.sensors.channels if len(noise) > 1 else 0
        self.sensors.noise = values_of(noise if noise.any() else noise[:0])
        self.sensors.offsets = values_of(offsets if offsets.any() else offsets[:0])
        if noise.any() and self.sensors.quantiles.empty():
            self.sensors.quantiles = values_of(normal_quantiles())

    def freeze(self):
        """Until `thaw`, games teach nothing, and leave no mark on the recent utterances."""
        super().freeze()
        self.thawed["recent"] = self.recent

    def thaw(self):
        """Go on from where `freeze` was called, as if the frozen games had not been played."""
        super().thaw()
        self.recent = self.thawed["recent"]
        self.drawn_in.assign(self.drawn_in.size(), NONE)

    def stage(self, scenes, bint shuffled, bint telling):
        """Set where the next games are played: on `Scenes` or, given None, in the world.

        Scenes are drawn at random if `shuffled`. With `telling`, a game keeps what `story` needs.
        """
        self.staged, self.shuffled, self.turn.telling = scenes is not None, shuffled, telling
        self.scene = NONE
        if self.staged:
            self.values, self.truths, self.sides = scenes.values, scenes.referents, scenes.sides

    cdef int game(self, bint measured) except -1 nogil:
        """Play one game, and return its Outcome. If it is `measured`, fill in its record, `now`."""
        cdef int outcome
        # Steps 1 and 2: two agents, what each senses, and the topic.
        if self.staged:
            self.show_scene()
        else:
            self.draw_context()
        if measured and not self.talking:
            self.now.chance = not self.sensors.noise.empty() and self.singles_out_a_copy()
        self.guess, self.turn.invented, self.turn.bounded = NONE, NONE, False
        self.turn.said.clear()
        self.concepts.perceive(self.turn)
        # Steps 3 and 4: the speaker's meaning and words.
        outcome = self.concepts.speak(self.turn)
        if outcome != SUCCESS and not (self.frozen or self.rules.teaching):
            outcome = self.concepts.improvise(self.turn, outcome)
        if outcome == NO_WORD and not self.turn.said.empty():  # It says its best attempt.
            outcome = SUCCESS
        if measured and self.talking:
            self.probe()
        # Step 5: the hearer's reading, and what both learn.
        if self.talking and outcome == SUCCESS:
            outcome = self.hear()
        if not self.frozen:
            outcome = self.concepts.learn(self.turn, outcome)
        self.bounded_games += self.turn.bounded
        if measured:
            self.record()
        return outcome

    cdef inline int draw_context(self) except -1 nogil:
        """Draw the two agents, a context of distinct objects that both sense, and its topic."""
        cdef int place, drawn, channel, objects = self.context.size()
        if not self.frozen and happens(&self.random, self.object_turnover):
            place = self.new_object()
            for channel in range(self.world.shape[1]):
                if not isnan(self.world[place, channel]):
                    self.world[place, channel] = uniform(&self.random)
        self.cast(NONE, NONE)
        self.turn.seen.rows.resize(objects)
        self.turn.heard.rows.resize(objects)
        for place in range(objects):
            drawn = self.present[below(&self.random, self.present.size())]
            while self.drawn_in[drawn] == self.games:
                drawn = self.present[below(&self.random, self.present.size())]
            self.drawn_in[drawn], self.context[place] = self.games, drawn
            self.turn.seen.rows[place] = self.turn.heard.rows[place] = &self.world[drawn, 0]
        self.sense(self.turn.seen, &self.random)
        place = self.choose_topic(self.turn.seen.rows.data(), objects, self.sensors.channels)
        self.turn.seen.topic = place
        if self.talking:
            self.turn.heard.topic = place
            self.sense(self.turn.heard, &self.random)

    cdef int show_scene(self) except -1 nogil:
        """Take the next scene, or a random one, and let each agent sense its side of it."""
        self.scene = below(&self.random, self.sides.shape[0]) if self.shuffled else self.scene + 1
        cdef const int64_t* side = &self.sides[self.scene, 0, 0]
        self.cast(side[3], side[7])
        self.show(self.turn.seen, side)
        return self.show(self.turn.heard, side + 4) if self.talking else 0

    cdef inline int show(self, Percept& percept, const int64_t* side) except -1 nogil:
        """Fill a percept from one `side` of a scene: its first row, objects, topic and agent."""
        percept.topic = side[2]
        percept.rows.resize(side[1])
        for place in range(side[1]):
            percept.rows[place] = &self.values[side[0] + place, 0]
        return self.sense(percept, &self.random)

    cdef inline int cast(self, int speaker, int hearer) except -1 nogil:
        """Set the two agents, after any turnover. If `speaker` is NONE, the rules pick both."""
        if not self.frozen and happens(&self.random, self.turnover):
            self.concepts.be_born(below(&self.random, self.network.agents))
        if speaker == NONE:
            self.meet()
        else:
            self.now.speaker, self.now.hearer = speaker, hearer if self.talking else NONE
        self.turn.seen.agent, self.turn.heard.agent = self.now.speaker, self.now.hearer

    cdef inline int sense(self, Percept& percept, uint64_t* random) except -1 nogil:
        """Replace the percept's true values by those that its agent's sensors give."""
        cdef size_t place, channels = self.sensors.channels
        if not (self.sensors.noise.empty() and self.sensors.offsets.empty()):
            percept.noisy.resize(percept.rows.size() * channels)
            for place in range(percept.rows.size()):
                values = &percept.noisy[place * channels]
                read(self.sensors, percept.agent, percept.rows[place], values, random)
                percept.rows[place] = values

    cdef inline int hear(self) except -1 nogil:
        """Let the hearer interpret the words that were said, and return the game's Outcome."""
        cdef int reading = self.concepts.interpret(self.turn, self.turn.said)
        self.guess = NONE if reading == UNKNOWN else reading
        said = &self.turn.said  # With "=", Cython would make a copy of it first.
        self.recent[self.utterances % RECENT].assign(said.begin(), said.end())
        self.utterances += 1
        if self.turn.heard.topic == NONE:
            return POINTING_LOST
        if reading == self.turn.heard.topic:
            return SUCCESS
        return UNKNOWN_WORD if reading == UNKNOWN else MISMATCH

    cdef int singles_out_a_copy(self) except -1 nogil:
        """Return whether the agent tells the topic from copies of it, which differ only by noise.

        That is the chance level of the discrimination game. The games' generator is left alone.
        """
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
        """Fill in the record's `coherent` and `chance`, by asking the hearer before it learns.

        The first is whether it would have said the same. The second is whether a recent utterance,
        drawn at random, would have led it to the topic. No agent is changed.
        """
        cdef bint bounded = self.turn.bounded
        cdef int reading
        self.now.chance = self.now.coherent = False
        if self.turn.heard.topic != NONE:
            self.now.coherent = self.concepts.agrees(self.turn)
            if self.utterances and not self.turn.said.empty():
                reading = self.concepts.interpret(self.turn, self.recent[self.recalled()])
                self.now.chance = reading == self.turn.heard.topic
        self.turn.bounded = bounded

    cdef int record(self) except -1 nogil:
        """Fill in the game's record, `now`, with its topic, guess, meaning and words."""
        self.now.referent = self.referent(0, self.turn.seen.topic)
        self.now.pointed = self.referent(1, self.turn.heard.topic) if self.staged else NONE
        self.now.guessed = self.referent(1, self.guess)
        self.now.meaning = self.label(self.turn.meant)
        self.now.expression = self.label(self.turn.said)
        self.now.length, self.now.bounded = self.turn.said.size(), self.turn.bounded

    cdef inline int64_t label(self, vector[int64_t]& members) except? NONE nogil:
        """One number for a set. The members of a set of several are kept for `take_sets`."""
        cdef int64_t label = label_of(members)
        if members.size() > 1:
            self.sets[label].assign(members.begin(), members.end())
        return label

    def take_sets(self):
        """The words or features behind each hash that was given out since the last call."""
        sets = <object>self.sets
        self.sets.clear()
        return sets

    cdef int64_t referent(self, int side, int place) noexcept nogil:
        """The referent of the object at `place` in the speaker's (side 0) or hearer's percept."""
        if place == NONE:
            return NONE
        if self.staged:
            return self.truths[self.sides[self.scene, side, 0] + place]
        return self.referents[self.context[place]]

    def name(self, const double[:, ::1] topics, const int64_t[:, ::1] settings):
        """Return the label of what is said of each topic in each setting, as (topics, settings).

        `topics` are values of shape (topics, channels). Each row of `settings` has a speaker's
        number, and then the rows of the world that are shown beside the topic. Nothing is learned.
        """
        cdef Turn turn
        cdef Py_ssize_t topic, setting, place
        result = np.empty((topics.shape[0], settings.shape[0]), np.int64)
        cdef int64_t[:, ::1] labels = result
        for setting in range(settings.shape[0]):
            for topic in range(topics.shape[0]):
                turn.seen.rows.assign(1, &topics[topic, 0])
                for place in range(1, settings.shape[1]):
                    turn.seen.rows.push_back(&self.world[settings[setting, place], 0])
                labels[topic, setting] = self.soliloquise(turn, settings[setting, 0], setting)
        return result

    def describe(
        self, const double[:, ::1] topics, const int64_t[::1] speakers, const int64_t[::1] objects
    ):
        """Return what each speaker says to set each topic apart from all `objects` unlike it.

        `topics` are values of shape (topics, channels), `speakers` are agents' numbers, and
        `objects` are rows of the world. The result has a label for each utterance, as (topics,
        speakers).
        """
        cdef Turn turn
        cdef vector[Row] rows
        cdef uint64_t seed
        cdef Py_ssize_t topic, speaker, place, channels = self.sensors.channels
        result = np.empty((topics.shape[0], speakers.shape[0]), np.int64)
        cdef int64_t[:, ::1] labels = result
        with nogil:
            for topic in range(topics.shape[0]):
                rows.assign(1, &topics[topic, 0])
                for place in range(objects.shape[0]):
                    if differ(rows[0], &self.world[objects[place], 0], channels):
                        rows.push_back(&self.world[objects[place], 0])
                # Each topic has its own noise, whatever other topics are asked about.
                seed = digest_of(rows[0], channels)
                for speaker in range(speakers.shape[0]):
                    turn.seen.rows = rows
                    labels[topic, speaker] = self.soliloquise(
                        turn, speakers[speaker], mix(seed + speakers[speaker])
                    )
        return result

    cdef int64_t soliloquise(self, Turn& turn, int speaker, uint64_t random) except? NONE nogil:
        """The label of what `speaker` says of the first object in `turn`, with no partner.

        `random` seeds the noise of its sensors. Nothing is learned.
        """
        turn.rules, turn.telling, turn.seen.topic, turn.heard.topic = &self.rules, False, 0, NONE
        turn.seen.agent = turn.heard.agent = speaker
        self.sense(turn.seen, &random)
        turn.said.clear()
        self.concepts.perceive(turn)
        self.concepts.speak(turn)
        return self.label(turn.said)

    def guess_among(self, const int64_t[::1] objects, const int64_t[::1] topics):
        """A guessing game for each topic, in which both agents see all `objects` of the world.

        Topics are places in `objects`, and so are the guesses that come back; NONE is no guess.
        The society must be frozen.
        """
        cdef Turn turn
        cdef Rulebook rules = self.rules
        cdef vector[Row] rows
        cdef Py_ssize_t game, place
        result = np.full(topics.shape[0], NONE, np.int64)
        cdef int64_t[::1] guesses = result
        rules.points_first = False  # Even hearers who are used to pointing have only the words.
        turn.rules, turn.telling = &rules, False
        with nogil:
            for place in range(objects.shape[0]):
                rows.push_back(&self.world[objects[place], 0])
            for game in range(topics.shape[0]):
                self.meet()
                turn.seen.agent, turn.heard.agent = self.now.speaker, self.now.hearer
                turn.seen.topic = turn.heard.topic = topics[game]
                turn.seen.rows = rows
                turn.heard.rows = rows
                self.sense(turn.seen, &self.random)
                self.sense(turn.heard, &self.random)
                turn.said.clear()
                self.concepts.perceive(turn)
                self.concepts.speak(turn)
                if not turn.said.empty():
                    guesses[game] = max(self.concepts.interpret(turn, turn.said), <int>NONE)
        return result

    def story(self):
        """What the last game's record leaves out. Objects are referents or, in a scene, places."""
        places = range(self.turn.seen.rows.size())
        told = {
            "context": places if self.staged else [self.referent(0, place) for place in places],
            "topic": self.turn.seen.topic if self.staged else self.now.referent,
            "pointed": self.turn.heard.topic if self.staged else self.now.referent,
            "guess": self.guess if self.staged else self.now.guessed,
            "meant": self.turn.meant,
            "words": self.turn.said,
            "invented": self.turn.invented,
        }
        return told | self.concepts.story()

    def state(self):
        """All that is needed to go on, as the named arrays that lexcore.games.state describes."""
        recent = [(place, word) for place in range(RECENT) for word in self.recent[place]]
        own = {"world": np.array(self.world), "recent": np.array(recent, np.int64).reshape(-1, 2)}
        return super().state() | own | self.concepts.state()

    def outline(self):
        """Only the part of `state` that a census of words and concepts needs, which is quicker."""
        return Society.state(self) | self.concepts.outline()


cdef inline int64_t label_of(vector[int64_t]& parts) noexcept nogil:
    """One number for a set: NONE, its only member, or a hash below NONE."""
    cdef uint64_t digest = 0
    if parts.size() <= 1:
        return parts[0] if parts.size() else NONE
    for i in range(parts.size()):
        digest = mix(digest + parts[i] + 1)
    return -2 - <int64_t>(digest >> 2)


cdef inline bint differ(Row one, Row other, size_t channels) noexcept nogil:
    """Whether two objects differ. A channel that both lack is no difference."""
    cdef size_t channel
    for channel in range(channels):
        if one[channel] != other[channel] and not (isnan(one[channel]) and isnan(other[channel])):
            return True
    return False


cdef inline uint64_t digest_of(Row values, size_t channels) noexcept nogil:
    """A hash of an object's values."""
    cdef uint64_t digest = 0
    cdef size_t channel
    for channel in range(channels):
        if 0 <= values[channel] <= 1:
            digest = mix(digest + <uint64_t>(values[channel] * 1e9) + 1)
    return digest


cdef vector[double] values_of(array) except *:
    """A copy of a NumPy array of float64, flattened into a C++ vector."""
    cdef const double[::1] flat = array.ravel()
    cdef vector[double] values
    if flat.shape[0]:
        values.assign(&flat[0], &flat[0] + flat.shape[0])
    return values
