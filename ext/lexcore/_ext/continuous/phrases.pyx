"""Prototypes that say several words at once. An utterance is a set, and its words' scores add.

A word w is a unit vector over the channels' rings (see ring.pxd), and an object x scores w · x.

Speaking is a greedy search. The odds against the topic t are the sum over its rivals r of
exp(β Σ w · (r - t)), and the speaker adds the word that lowers them most, until they are small.

Hearing is multinomial logistic regression. The hearer points at the best sum of scores. Each word
keeps a running mean of the gradient of the topic's log-likelihood, and takes its direction.

That alone gives words that mix all channels. So each word is confined to a domain: its main
channel, and those that covary with that one among the topic's rivals. The word was chosen for the
topic, so it is the rivals that show what goes together in the world, as a colour's channels do.

odds.pxd has the arithmetic of speaking, and domains.pxd that of learning.

A channel is one quantity that agents sense. The topic is the object that is talked about, and its
rivals are the other objects. A sense is a vector laid out as a word is. A word's form is the number
by which all agents know it, its slot is its index in one agent, and its effort is its cost of being
said. A `Turn` is the game in progress, and an Outcome says how a game ended (see engine.pxd). A
`View` is an agent's percept on its rings.
"""

cimport cython
from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from lexcore._ext.continuous.domains cimport *
from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.continuous.odds cimport *
from lexcore._ext.continuous.ring cimport *
from lexcore._ext.continuous.ring_agents cimport MEMORY, Agent, RingAgents, floats
from lexcore._ext.continuous.words cimport *
from lexcore._ext.engine cimport *
from lexcore._ext.rng cimport happens
from lexcore._ext.rules cimport NONE

import numpy as np

REACH = 1.4  # Spreads from a channel's mean to a quarter of the way round its ring.

cdef float SHARPNESS = 1.5  # β: nats of odds for each unit of score.

# Speaking.
cdef float SAFE_ODDS = 0.025  # Against the topic. Below these, the speaker has said enough,
cdef float BAD_ODDS = 0.3  # and above these it lacks a word.
cdef float USEFUL = 0.9  # A further word must cut the odds to this share of what they were.
cdef double COINERS = 2  # From a pool, a speaker that lacks a word coins with the chance of
# COINERS / agents. So a new word can spread before others coin its synonyms.
cdef float FIRST_GRADIENT = 0.25  # The length that a coined word's mean gradient begins with.

# Learning.
# A word's mean gradient moves at the rate RATE_SCALE / (RATE_DELAY + times heard),
cdef float RATE_SCALE = 4.0
cdef float RATE_DELAY = 22.0
cdef float MIN_RATE = 0.002  # but at least at this, so that it can follow a change.
cdef float MIN_COVARIANCE_RATE = 0.004  # Its covariances move at 2 / (2 + times heard), or this.
cdef DomainRule DOMAIN_RULE = DomainRule(unrelated=0.08, related=0.2, outsider=0.25)

cdef struct Evidence:  # What one agent has gathered about its words, by slot.
    vector[float] efforts  # Of saying each; a store, as in lanes.pxd.
    vector[float] means  # Two senses for each: its mean gradient, then its covariances.


@cython.final
cdef class Phrases(RingAgents):
    """Agents with prototypes, who say up to `max_words` words in each game."""

    cdef vector[Evidence] evidence  # Each agent's.
    cdef size_t max_words  # In an utterance.
    cdef vector[float] odds  # Of each object against the topic, given the words chosen so far.
    cdef vector[float] ratios  # Blocks × objects × LANES: each word's factor on those odds.
    cdef vector[float] efforts  # For each slot: its effort, or infinity once it is chosen,
    cdef vector[float] left  # the odds that it would leave,
    cdef vector[float] worths  # and what it is worth to the speaker.
    cdef vector[int64_t] own  # The hearer's own words for the topic.
    cdef vector[float] gates  # Scratch: two numbers for each channel,
    cdef vector[float] claims
    cdef vector[float] sense  # and one sense.

    def __init__(self, settings, state):
        """Build the agents from `GameSettings` and a `state`, which is a dict of stored tables."""
        self.evidence.resize(settings.agents)
        super().__init__(settings, state, REACH)
        self.max_words = settings.max_words
        allot(self.efforts, padded(self.room), 0)
        allot(self.left, padded(self.room), 0)
        allot(self.worths, padded(self.room), 0)
        allot(self.gates, self.width, 0)
        allot(self.claims, self.width, 0)
        allot(self.sense, 2 * self.width, 0)
        self.restore_evidence(state["words"], np.ascontiguousarray(state["evidence"]))

    cdef int be_born(self, int number) except -1 nogil:
        """Replace the agent of this `number` by one with no words and no evidence."""
        cdef Evidence* evidence = &self.evidence[number]
        allot(evidence.efforts, padded(self.room), 1)
        evidence.means.clear()
        return RingAgents.be_born(self, number)

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Say the words that best single out the topic, and return the Outcome so far.

        If they do not suffice, the best attempt is still left in `turn.said`.
        """
        cdef float odds = self.compose(turn.seen.agent, self.seen, turn.said)
        cdef bint lacking = odds > BAD_ODDS or turn.said.empty()
        cdef bint hopeless = lacking and has_twin(turn.seen, self.channels)
        if hopeless:
            turn.said.clear()
        self.say(turn)
        if hopeless:
            return NO_DISTINCTION
        return NO_WORD if lacking else SUCCESS

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Perhaps coin a word for what the others left unsaid. Returns the `outcome` as it was.

        In an utterance that is full, the new word replaces one.
        """
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if outcome == NO_DISTINCTION:
            return outcome
        if not self.shared or happens(turn.random, COINERS / self.agents.size()):
            turn.invented = self.new_form(turn, speaker)
        if turn.invented == NONE:
            turn.invented = self.extra_form(turn, speaker)
        if turn.invented != NONE:
            self.coin(turn.seen.agent, turn.invented)
            if turn.said.size() == self.max_words:
                turn.said.pop_back()
            turn.said.push_back(turn.invented)
            self.say(turn)
        return outcome

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said just the same words for the topic."""
        self.listen(turn)
        self.compose(turn.heard.agent, self.heard, self.own)
        sort(self.own.begin(), self.own.end())
        return not turn.said.empty() and self.own == turn.said

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the object with the best sum of scores for the words that the hearer knows.

        It is NONE for a tie, and UNKNOWN if the hearer knows none of them.
        """
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef int known = self.add_senses(hearer, words, start(self.word))
        self.uncovered.clear()
        if turn.telling and known:
            self.portray(hearer, start(self.word), self.uncovered)
        self.listen(turn)
        cdef int place = self.point()
        return place if known else UNKNOWN

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """Let the hearer give each word that it heard, known or not, the same step.

        The speaker learns nothing. Returns the `outcome` as it was.
        """
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef int slot
        if outcome == SUCCESS or outcome == MISMATCH or outcome == UNKNOWN_WORD:
            hearer.failure += ((outcome != SUCCESS) - hearer.failure) / <double>MEMORY
            self.find_step(hearer, turn.seen.agent, SHARPNESS)
            for i in range(turn.said.size()):
                slot = slot_of(hearer.words, turn.said[i])
                if slot == NONE:
                    slot = self.adopt(turn.heard.agent, turn.said[i])
                self.align(turn.heard.agent, slot)
                count_use(hearer.words, slot, outcome == SUCCESS)
                self.set_effort(turn.heard.agent, slot)
        self.track(hearer)
        return outcome

    cdef float compose(self, int number, View& view, vector[int64_t]& forms) except -1 nogil:
        """Put into `forms` the words that agent `number` would say for the topic, best first.

        Returns the total odds against the topic that are left.
        """
        cdef Agent* agent = &self.agents[number]
        cdef size_t count = agent.words.forms.size(), blocks = padded(count) // LANES
        cdef float total = view.objects - 1
        cdef int best
        if self.ratios.size() < (blocks * view.objects + 1) * LANES:
            allot(self.ratios, blocks * view.objects * LANES, 0)
        self.odds.assign(view.objects, 1)
        self.odds[view.topic] = 0
        odds, ratios = self.odds.data(), start(self.ratios)
        efforts, left, worths = start(self.efforts), start(self.left), start(self.worths)
        find_ratios(view, blocks, start(agent.vectors), start(view.attended), SHARPNESS, ratios)
        memcpy(efforts, start(self.evidence[number].efforts), blocks * LANES * sizeof(float))

        forms.clear()
        while forms.size() < min(self.max_words, count):
            weigh_words(view, blocks, ratios, odds, efforts, SAFE_ODDS, left, worths)
            find_greatest(count, worths, &best)
            if left[best] > USEFUL * total and not forms.empty():
                break
            forms.push_back(agent.words.forms[best])
            efforts[best] = INFINITY
            total = left[best]
            apply_ratios(view, ratios, best, odds)
            if total < SAFE_ODDS:
                break
        return total

    cdef int say(self, Turn& turn) except -1 nogil:
        """Sort the words said, whose order carries nothing, and make them the meaning too."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        sort(turn.said.begin(), turn.said.end())
        turn.meant.assign(turn.said.begin(), turn.said.end())
        if turn.telling and self.add_senses(speaker, turn.said, start(self.step)):
            self.portray(speaker, start(self.step), self.meant)

    cdef int add_senses(self, Agent* agent, vector[int64_t]& forms, float* total) noexcept nogil:
        """Sum into `total` the vectors of the `forms` that the agent knows; return how many."""
        cdef int slot, known = 0
        sense = start(self.sense)
        memset(total, 0, 2 * self.width * sizeof(float))
        for i in range(forms.size()):
            slot = slot_of(agent.words, forms[i])
            if slot != NONE:
                fetch_word(self.seen, start(agent.vectors), slot, sense)
                for cell in range(2 * self.width):
                    total[cell] += sense[cell]
                known += 1
        return known

    cdef inline float* means_of(self, int number, size_t slot) noexcept nogil:
        """The mean gradient of agent `number`'s word in `slot`. Its covariances follow it."""
        return self.evidence[number].means.data() + slot * 4 * self.width

    cdef int adopt(self, int number, int64_t form) except -1 nogil:
        """Give agent `number` a word of this form, with no evidence yet, and return its slot."""
        cdef Words* words = &self.agents[number].words
        cdef int slot = admit(words[0], form, self.room)
        self.evidence[number].means.resize(words.forms.size() * 4 * self.width)
        memset(self.means_of(number, slot), 0, 4 * self.width * sizeof(float))
        self.set_effort(number, slot)
        return slot

    cdef int coin(self, int number, int64_t form) except -1 nogil:
        """Give agent `number` a new word, which is the topic's value on a single channel."""
        cdef size_t channel = self.most_telling_channel()
        cdef int slot = self.adopt(number, form)
        gradient = self.means_of(number, slot)
        topic = point_of(self.seen, start(self.seen.points), self.seen.topic, channel)
        gradient[banded(channel)] = FIRST_GRADIENT * topic[0]
        gradient[banded(channel) + LANES] = FIRST_GRADIENT * topic[LANES]
        self.keep_word(number, slot, gradient)

    cdef size_t most_telling_channel(self) noexcept nogil:
        """The channel on which the topic's value would lower the speaker's odds most."""
        cdef View* view = &self.seen
        cdef size_t channel, place, best = 0
        cdef float odds, lead, least = INFINITY
        for channel in range(self.channels):
            topic = point_of(view[0], start(view.attended), view.topic, channel)
            if topic[0] == 0 and topic[LANES] == 0:  # Missing, or its attention weight is 0.
                continue
            odds = 0
            for place in range(view.objects):
                rival = point_of(view[0], start(view.attended), place, channel)
                lead = topic[0] * (topic[0] - rival[0])
                lead += topic[LANES] * (topic[LANES] - rival[LANES])
                odds += self.odds[place] * ratio_of(-SHARPNESS * lead)
            if odds < least:
                best, least = channel, odds
        return best

    cdef void align(self, int number, int slot) noexcept nogil:
        """Add this game's gradient to one word's running means, and rebuild the word from them.

        `number` is the hearer's, and `slot` is the word's. `find_step` must have been called.
        """
        cdef View* view = &self.heard
        cdef float hearings = self.agents[number].words.usages[slot].uses
        cdef float rate = max(RATE_SCALE / (RATE_DELAY + hearings), MIN_RATE)
        cdef int main
        gradient = self.means_of(number, slot)
        covariances = gradient + 2 * self.width
        gates, sense, shares = start(self.gates), start(self.sense), start(view.fits)
        approach(view[0], start(self.step), start(view.attention), rate, gradient)

        # The word is its mean gradient within its domain.
        find_domain(view[0], DOMAIN_RULE, gradient, covariances, gates, start(self.claims))
        find_greatest(self.channels, start(self.claims), &main)
        gates[main] = 1
        confine(view[0], gradient, gates, sense)
        self.keep_word(number, slot, sense)

        # The rivals show which channels covary with its main one.
        direction = gradient + banded(main)
        centre_rivals(view[0], main, direction[0], direction[LANES], shares)
        blend(view[0], start(view.points), shares, sense)
        rate = max(<float>2 / (2 + hearings), MIN_COVARIANCE_RATE)
        approach(view[0], sense, start(view.attention), rate, covariances)

    cdef inline void keep_word(self, int number, int slot, const float* sense) noexcept nogil:
        """Store `sense`, scaled to length 1, as agent `number`'s word in this slot."""
        vectors = start(self.agents[number].vectors)
        store_word(self.seen, vectors, slot, sense, 1 / length_of(self.seen, sense))

    cdef inline void set_effort(self, int number, int slot) noexcept nogil:
        """Set a word's effort to (1 + times heard) ** (-1 / 16), so that the commoner synonym wins.

        Square roots give the same bits on every processor, which `pow` does not promise.
        """
        cdef float hearings = self.agents[number].words.usages[slot].uses
        cdef float habit = sqrtf(sqrtf(sqrtf(sqrtf(<float>1 + hearings))))
        start(self.evidence[number].efforts)[slot] = <float>1 / habit

    def state(self):
        """All agents, as the tables that lexcore.games.concepts.continuous describes."""
        cdef vector[float] rows
        cdef size_t number, slot
        for number in range(self.agents.size()):
            for slot in range(self.agents[number].words.forms.size()):
                rows.push_back(number)
                self.append_word(self.means_of(number, slot), rows)
                self.append_word(self.means_of(number, slot) + 2 * self.width, rows)
        return RingAgents.state(self) | {"evidence": floats(rows, 1 + 4 * self.channels)}

    def outline(self):
        """The tables that a census needs, which are all but the evidence."""
        return RingAgents.state(self)

    cdef restore_evidence(self, const int64_t[:, :] words, const float[:, ::1] rows):
        """Restore each word's evidence from `rows`, which match the stored table `words`.

        Those words must have been given their slots, in order.
        """
        cdef size_t row, number, slot, size = 4 * self.width
        if rows.shape[0] != words.shape[0]:
            raise ValueError("its words and their evidence do not fit")
        for row in range(<size_t>rows.shape[0]):
            number = words[row, 0]
            slot = self.evidence.at(number).means.size() // size
            self.evidence[number].means.resize((slot + 1) * size)
            self.set_effort(number, slot)
            means = self.means_of(number, slot)
            self.read_word(&rows[row, 1], means)
            self.read_word(&rows[row, 1 + 2 * self.channels], means + 2 * self.width)
