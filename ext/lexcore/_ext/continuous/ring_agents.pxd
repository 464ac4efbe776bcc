"""What prototypes of one word and of several share. ring_agents.pyx has the other methods.

An agent maps each sensory channel's values onto a circle, its ring (see ring.pxd), by its scales:
the running mean and spread of what it has sensed. Its trust says how far it relies on each channel
with one partner, who is another agent's number. Capped at 1, that is the channel's attention
weight. A `Turn` is the game in progress, a `Percept` what one agent senses in it, and a `View` that
percept on the agent's rings.
"""

from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport start
from lexcore._ext.continuous.ring cimport View, place_on_rings, track_scales
from lexcore._ext.continuous.words cimport Words
from lexcore._ext.engine cimport Concepts, Percept, Turn

cdef enum:
    HORIZON = 200_000  # Values after which older ones fade from a channel's scale.
    MEMORY = 2500  # Games as a hearer over which an agent's share of failures is taken.

cdef struct Agent:
    int64_t first_form  # Of its group's pool. Groups that have not met share no forms.
    Words words  # Their forms,
    vector[float] vectors  # and their senses.
    vector[float] scales  # 3 × width: each channel's count of values, mean and spread.
    vector[float] trust  # Partners × width; empty if partners are not told apart.
    float margin  # Its usual margin as a speaker of single words,
    float spoken  # and the games behind that figure.
    float failure  # Its share of failures as a hearer.


cdef class RingAgents(Concepts):
    cdef vector[Agent] agents  # The population.
    cdef size_t channels  # Of each agent,
    cdef size_t width  # padded to whole vectors.
    cdef size_t room  # Words that an agent can hold.
    cdef bint shared  # Whether words come from a pool that all agents of a group know,
    cdef size_t pool  # and the forms in it.
    cdef double invention  # Without a pool: the chance that a speaker with no word coins one.
    cdef size_t partners  # That each agent tells apart: all, or none.
    cdef View seen  # The speaker's percept,
    cdef View heard  # and the hearer's,
    cdef bint listening  # of which only the values are there until this is set.
    cdef vector[float] word  # The sense of what the hearer last interpreted,
    cdef float best_fit  # and the highest score that an object has.
    cdef vector[float] meant  # The two senses with their agents' scales; only in a game
    cdef vector[float] uncovered  # that is told.
    cdef vector[float] naive  # The trust in a partner that is not told apart.
    cdef vector[float] step  # Scratch: one sense.

    cdef int64_t new_form(self, Turn& turn, Agent* speaker) noexcept nogil
    cdef int64_t extra_form(self, Turn& turn, Agent* speaker) noexcept nogil
    cdef int point(self) noexcept nogil
    cdef void find_step(self, Agent* hearer, size_t partner, float sharpness) noexcept nogil
    cdef int portray(
        self, Agent* agent, const float* word, vector[float]& cells
    ) except -1 nogil
    cdef int append_word(self, const float* word, vector[float]& cells) except -1 nogil
    cdef int append(self, const float* rows, size_t count, vector[float]& cells) except -1 nogil
    cdef void read_word(self, const float* cells, float* word) noexcept nogil
    cdef restore(self, state)

    cdef inline float* trust(self, Agent* agent, size_t partner) noexcept nogil:
        """The agent's trust in each channel, when it talks with this partner."""
        return start(agent.trust) + partner * self.width if self.partners else start(self.naive)

    cdef inline void listen(self, Turn& turn) noexcept nogil:
        """Place the hearer's objects on its rings, unless that has been done in this game."""
        if not self.listening:
            self.take_in(self.heard, start(self.heard.values), turn.heard, turn.seen.agent)
            self.listening = True

    cdef inline void take_in(
        self, View& view, const float* values, Percept& percept, size_t partner
    ) noexcept nogil:
        """Fill `view` with a percept's `values` as points on its agent's rings.

        The channels get the attention weights that the agent has for this `partner`.
        """
        cdef Agent* agent = &self.agents[percept.agent]
        cdef const float* means = start(agent.scales) + self.width
        view.topic = percept.topic
        place_on_rings(
            view, values, means, means + self.width, self.trust(agent, partner),
            start(view.attention), start(view.points), start(view.attended)
        )

    cdef inline void track(self, Agent* hearer) noexcept nogil:
        """Update the hearer's running mean and spread of each channel with this game's values."""
        counts = start(hearer.scales)
        means, spreads = counts + self.width, counts + 2 * self.width
        track_scales(self.heard, start(self.heard.values), HORIZON, counts, means, spreads)


cdef object floats(vector[float]& cells, size_t columns)
