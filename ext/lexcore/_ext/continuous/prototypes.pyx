"""Prototypes: a word is a unit vector, and an object's score is its dot product with the word.

On each channel's ring (see ring.pxd) the word's angle is a value, and its length a weight.
The speaker says the word with the widest margin over the topic's best rival. The hearer points at
the best score, and then takes a step up the likelihood of the topic under a softmax of the scores.

A channel is one quantity that agents sense, and its ring is a circle onto which its values are
mapped. The topic is the object that is talked about, its rivals are the other objects, and a word's
margin is the topic's score less the best rival's. A word's form is the number by which all agents
know it, and its slot is its index in one agent. A `Turn` is the game in progress, and an Outcome
says how a game ended (see engine.pxd). A `View` is an agent's percept on its rings.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.continuous.ring cimport *
from lexcore._ext.continuous.ring_agents cimport MEMORY, Agent, RingAgents
from lexcore._ext.continuous.words cimport *
from lexcore._ext.engine cimport *
from lexcore._ext.rules cimport NONE

REACH = 2  # Spreads from a channel's mean to a quarter of the way round its ring.

cdef float SHARPNESS = 2.8  # The softmax's inverse temperature, times the agent's usual margin.
cdef float RATE_SCALE = 5.0  # A word's learning rate is RATE_SCALE / (RATE_DELAY + times heard),
cdef float RATE_DELAY = 22.0
cdef float MIN_RATE = 0.002  # but at least this, so that it can follow a change.
cdef float SHRINKAGE = 0.035  # What a word loses on each channel, as a share of the rate,
cdef float TOLERANCE = 0.005  # while the agent's share of failures is well below this.


@cython.final
cdef class Prototypes(RingAgents):
    """Agents with prototypes, who say one word in each game."""

    cdef int spoken  # The slot of the speaker's best word, or NONE,
    cdef float margin  # and its margin.
    cdef int understood  # The slot of the word that the hearer last interpreted, or NONE.
    cdef vector[float] margins  # Scratch: one for each slot.

    def __init__(self, settings, state):
        """Build the agents from `GameSettings` and a `state`, which is a dict of stored tables."""
        super().__init__(settings, state, REACH)
        allot(self.margins, padded(self.room), 0)

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Say the word with the widest margin, and return the Outcome so far.

        If no word singles the topic out, the least bad one is left in `turn.said`.
        """
        turn.meant.clear()
        self.spoken = self.choose(&self.agents[turn.seen.agent], self.seen, &self.margin)
        if self.margin > 0:
            return self.say(turn)
        if has_twin(turn.seen, self.channels):
            return NO_DISTINCTION
        if self.spoken != NONE:
            self.say(turn)
        return NO_WORD

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Let a speaker that failed with this `outcome` coin a word, or say its least bad one.

        Saying that one draws it toward the gap. Returns the new Outcome.
        """
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if outcome == NO_DISTINCTION:
            return outcome
        turn.invented = self.new_form(turn, speaker)
        if turn.invented != NONE:
            self.spoken = self.adopt(speaker, turn.invented, self.seen)
        return outcome if self.spoken == NONE else self.say(turn)

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said the same word for the topic."""
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef float margin
        self.listen(turn)
        cdef int slot = self.choose(hearer, self.heard, &margin)
        return slot != NONE and not turn.said.empty() and hearer.words.forms[slot] == turn.said[0]

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the object that fits the one word best, NONE for a tie, or UNKNOWN."""
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        self.understood = slot_of(hearer.words, words[0])
        if turn.telling:
            self.tell(hearer, self.understood, self.uncovered)
        if self.understood != NONE:
            fetch_word(self.heard, start(hearer.vectors), self.understood, start(self.word))
        self.listen(turn)
        return UNKNOWN if self.understood == NONE else self.point()

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """Let the hearer adopt or move the word, and refine its scales. Returns the `outcome`.

        The speaker only updates its usual margin, and after a mismatch may take up a further form.
        """
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        if self.margin > 0 and not turn.rules.teaching:
            speaker.spoken = min(speaker.spoken + 1, <float>10_000)
            speaker.margin += (self.margin - speaker.margin) / (10 + speaker.spoken)
        if outcome == UNKNOWN_WORD:
            self.adopt(hearer, turn.said[0], self.heard)
        elif outcome == SUCCESS or outcome == MISMATCH:
            hearer.failure += ((outcome != SUCCESS) - hearer.failure) / <double>MEMORY
            self.align(hearer, turn.seen.agent)
            count_use(hearer.words, self.understood, outcome == SUCCESS)
        if outcome == MISMATCH and turn.invented == NONE and not turn.rules.teaching:
            turn.invented = self.extra_form(turn, speaker)
            if turn.invented != NONE:
                self.adopt(speaker, turn.invented, self.seen)
        self.track(hearer)
        return outcome

    cdef int choose(self, Agent* agent, View& view, float* margin) except -2 nogil:
        """Return the slot of the word with the widest margin, or NONE, and write its `margin`."""
        cdef size_t count = agent.words.forms.size()
        cdef int best
        find_margins(
            view, padded(count) // LANES, start(agent.vectors), start(view.attended),
            start(view.scratch), start(self.margins)
        )
        find_greatest(count, start(self.margins), &best)
        margin[0] = start(self.margins)[best] if count else 0
        return best if count else NONE

    cdef int say(self, Turn& turn) except -1 nogil:
        """Utter the speaker's word in the slot `spoken`, and return SUCCESS."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        say_word(speaker.words, self.spoken, turn)
        if turn.telling:
            self.tell(speaker, self.spoken, self.meant)
        return SUCCESS

    cdef int adopt(self, Agent* agent, int64_t form, View& view) except -1 nogil:
        """Add a word that is the topic less the other objects' mean, and return its slot."""
        cdef int slot = admit(agent.words, form, self.room)
        shares = start(view.fits)
        for place in range(view.objects):
            shares[place] = <float>-1 / max(<int>view.objects - 1, 1)
        shares[view.topic] = 1
        blend(view, start(view.attended), shares, start(self.word))
        self.keep_word(agent, slot)
        return slot

    cdef void align(self, Agent* hearer, size_t partner) noexcept nogil:
        """Move the word that the `hearer` has just interpreted up the topic's log-likelihood.

        `partner` is the speaker's number, for whom the hearer's attention weights are updated too.
        """
        cdef View* view = &self.heard
        cdef float rate = max(
            RATE_SCALE / (RATE_DELAY + hearer.words.usages[self.understood].uses), MIN_RATE
        )
        cdef float shrinkage = SHRINKAGE * min(max(2 - 2 * hearer.failure / TOLERANCE, 0.0), 1.0)
        word, step = start(self.word), start(self.step)
        self.find_step(hearer, partner, SHARPNESS / hearer.margin)
        # The word moves. An agent that is well understood also sheds the word's weak channels.
        move_word(view[0], step, start(view.attention), rate, rate * shrinkage, word)
        self.keep_word(hearer, self.understood)

    cdef inline void keep_word(self, Agent* agent, int slot) noexcept nogil:
        """Store `self.word`, scaled to length 1, in this slot of the agent."""
        word = start(self.word)
        store_word(self.seen, start(agent.vectors), slot, word, 1 / length_of(self.seen, word))

    cdef int tell(self, Agent* agent, int slot, vector[float]& cells) except -1 nogil:
        """Fill `cells` with the agent's word in `slot`, as `portray` does, for a printed game.

        If the slot is NONE, they are left empty.
        """
        cells.clear()
        if slot != NONE:
            fetch_word(self.seen, start(agent.vectors), slot, start(self.step))
            self.portray(agent, start(self.step), cells)
