"""Prototypes: a word is a unit vector, and an object's score is its dot product with the word.

On each channel's ring (see ring.pxd) the word's angle is a value, and its length a weight.
The speaker says the word with the widest margin over the topic's best rival. The hearer points at
the best score, and then takes a step up the likelihood of the topic under a softmax of the scores.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.continuous.ring cimport *
from lexcore._ext.continuous.words cimport *
from lexcore._ext.engine cimport *
from lexcore._ext.rng cimport happens
from lexcore._ext.rules cimport NONE

import numpy as np

cdef float HORIZON = 200_000  # Values after which older ones fade from a channel's scale.
cdef float SHARPNESS = 2.8  # Of the softmax, in units of the agent's usual margin.
cdef float PACE = 5.0  # A word moves at the rate PACE / (DELAY + times heard),
cdef float DELAY = 22.0
cdef float SLOWEST = 0.002  # or at this, so that it can follow a change.
cdef float THRIFT = 0.035  # What a word loses on each channel, as a share of the rate,
cdef float TOLERANCE = 0.005  # while the agent's share of failures is well below this.
cdef double YOUTH = 140  # Hearings for each form of the pool, in which only its first half is used.
cdef float TROUBLE = 0.007  # After them, agents whose share of failures is above this take more,
cdef double GROWTH = 400  # one in about so many games for each agent: each upsets all for a while.
cdef float TRUST = 2.0  # In a partner's channel, at first and at most. Below 1 it is the gain.
cdef float TRUST_RATE = 0.05

cdef struct Agent:
    int64_t first_form  # Of its group's pool. Groups that have not met share no forms.
    Words words  # Their forms,
    vector[float] vectors  # and their senses.
    vector[float] scales  # 3 × width: each channel's count of values, mean and spread.
    vector[float] trust  # Partners × width; empty if partners are not told apart.
    float margin  # Its usual margin as a speaker.
    float spoken  # The games behind that figure.
    float failure  # Its share of failures in about the last 2,500 games as a hearer.


@cython.final
cdef class Prototypes(Concepts):
    cdef vector[Agent] agents  # The population.
    cdef size_t channels  # Of each agent,
    cdef size_t width  # padded to whole vectors.
    cdef size_t room  # Words that an agent can hold.
    cdef bint shared  # Whether words come from a pool of that many forms, which all agents know.
    cdef double invention  # Without a pool: the chance that a speaker with no word coins one.
    cdef size_t partners  # That each agent tells apart: all, or none.
    cdef View seen  # The speaker's percept,
    cdef View heard  # and the hearer's,
    cdef bint listening  # of which only the values are there until this is set.
    cdef int spoken  # The slot of the speaker's best word, or NONE,
    cdef float margin  # and its margin.
    cdef int understood  # The slot of the word that the hearer last interpreted, or NONE,
    cdef vector[float] word  # its sense,
    cdef float best_fit  # and the highest score that an object has.
    cdef vector[float] meant  # The two senses with their agents' scales; only in a game
    cdef vector[float] uncovered  # that is told.
    cdef vector[float] naive  # The trust in a partner that is not told apart.
    cdef vector[float] margins  # Scratch: one for each slot,
    cdef vector[float] step  # and one sense.

    def __init__(self, settings, state):
        self.channels = self.seen.channels = self.heard.channels = settings.channels
        self.width = padded(self.channels)
        self.seen.bands = self.heard.bands = self.width // LANES
        self.room, self.shared = settings.lexicon_size, settings.shared_forms
        self.invention, self.partners = settings.invention, settings.known_partners
        allot(self.naive, self.width, TRUST)
        allot(self.margins, padded(self.room), 0)
        allot(self.word, 2 * self.width, 0)
        allot(self.step, 2 * self.width, 0)
        self.agents.resize(settings.agents)
        for agent in range(settings.agents):
            self.be_born(agent)
        for agent, group in enumerate(state["groups"].tolist()):
            self.agents.at(agent).first_form = max(group, 0) * self.room
        self.restore(cells_of(state["words"]), state["vectors"], state["scales"], state["trust"])

    cdef int be_born(self, int number) except -1 nogil:
        cdef Agent* agent = &self.agents[number]
        forget_all(agent.words)
        agent.margin, agent.spoken, agent.failure = 0.5, 0, 0.5
        allot(agent.vectors, padded(self.room) // LANES * block_size(self.seen), 0)
        allot(agent.scales, 3 * self.width, 0)
        scales = start(agent.scales)
        for c in range(self.width):  # Until it has sensed anything: those of even values.
            scales[self.width + c], scales[2 * self.width + c] = 0.5, 0.25
        if self.partners:
            allot(agent.trust, self.partners * self.width, TRUST)
        for other in range(self.partners):
            if not self.agents[other].trust.empty():
                for c in range(self.channels):
                    self.trust(&self.agents[other], number)[c] = TRUST

    cdef inline float* trust(self, Agent* agent, size_t partner) noexcept nogil:
        return start(agent.trust) + partner * self.width if self.partners else start(self.naive)

    cdef int perceive(self, Turn& turn) except -1 nogil:
        self.understood, self.listening = NONE, False
        self.meant.clear()
        self.uncovered.clear()
        make_room(self.seen, turn.seen.rows.size())
        make_room(self.heard, turn.heard.rows.size())
        seen = start(self.heard.values)
        narrow(self.heard, turn.heard.rows.data(), seen)
        if turn.seen.rows != turn.heard.rows:
            seen = start(self.seen.values)
            narrow(self.seen, turn.seen.rows.data(), seen)
        self.take_in(self.seen, seen, turn.seen, turn.heard.agent)

    cdef inline void listen(self, Turn& turn) noexcept nogil:
        """The hearer takes in its percept only when it must, while its word is on the way."""
        if not self.listening:
            self.take_in(self.heard, start(self.heard.values), turn.heard, turn.seen.agent)
            self.listening = True

    cdef inline void take_in(
        self, View& view, const float* values, Percept& percept, size_t partner
    ) noexcept nogil:
        cdef Agent* agent = &self.agents[percept.agent]
        cdef const float* means = start(agent.scales) + self.width
        view.topic = percept.topic
        place_on_rings(
            view, values, means, means + self.width, self.trust(agent, partner),
            start(view.gains), start(view.points), start(view.heeded)
        )

    cdef int speak(self, Turn& turn) except -1 nogil:
        """If no word singles the topic out, the least bad one is left in `turn.said`."""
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
        """Coin a word or else say the least bad one, which draws it toward the gap."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if outcome == NO_DISTINCTION:
            return outcome
        if self.shared:
            pool = (self.room + 1) // 2
            turn.invented = unused_form(speaker.words, speaker.first_form, pool, turn.random)
        elif happens(turn.random, self.invention):
            turn.invented = turn.coined[0]
            turn.coined[0] += 1
        if turn.invented != NONE:
            self.spoken = self.adopt(speaker, turn.invented, self.seen)
        return outcome if self.spoken == NONE else self.say(turn)

    cdef int agrees(self, Turn& turn) except -1 nogil:
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef float margin
        self.listen(turn)
        cdef int slot = self.choose(hearer, self.heard, &margin)
        return slot != NONE and not turn.said.empty() and hearer.words.forms[slot] == turn.said[0]

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        self.understood = slot_of(hearer.words, words[0])
        if turn.telling:
            self.portray(hearer, self.understood, self.uncovered)
        if self.understood != NONE:
            fetch_word(self.heard, start(hearer.vectors), self.understood, start(self.word))
        self.listen(turn)
        if self.understood == NONE:
            return UNKNOWN
        parts, fits = start(self.heard.scratch), start(self.heard.fits)
        quarters = parts + padded(self.heard.objects) * LANES
        find_fits(self.heard, start(self.word), start(self.heard.heeded), parts, quarters, fits)
        self.best_fit = highest(fits, self.heard.objects)
        return sole_best(fits, self.heard.objects, self.best_fit)

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """Only the hearer changes a word, and refines its scales."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        if self.margin > 0 and not turn.rules.teaching:
            speaker.spoken = min(speaker.spoken + 1, <float>10_000)
            speaker.margin += (self.margin - speaker.margin) / (10 + speaker.spoken)
        if outcome == UNKNOWN_WORD:
            self.adopt(hearer, turn.said[0], self.heard)
        elif outcome == SUCCESS or outcome == MISMATCH:
            hearer.failure += ((outcome != SUCCESS) - hearer.failure) / 2500
            self.align(hearer, turn.seen.agent)
            count_use(hearer.words, self.understood, outcome == SUCCESS)
        if outcome == MISMATCH and self.shared and not turn.rules.teaching:
            self.grow(turn, speaker)
        self.track(hearer, self.heard)
        return outcome

    cdef int grow(self, Turn& turn, Agent* speaker) except -1 nogil:
        """Few words are soonest agreed. Where they do not suffice, as under noise, more follow."""
        cdef bint needed = speaker.words.clock > YOUTH * self.room and speaker.failure > TROUBLE
        cdef double chance = 1 / (GROWTH * self.agents.size() * max(speaker.failure, TROUBLE))
        if needed and turn.invented == NONE and happens(turn.random, chance):
            turn.invented = unused_form(speaker.words, speaker.first_form, self.room, turn.random)
            if turn.invented != NONE:
                self.adopt(speaker, turn.invented, self.seen)

    cdef int choose(self, Agent* agent, View& view, float* margin) except -2 nogil:
        """The slot of the word with the widest margin, or NONE."""
        cdef size_t count = agent.words.forms.size()
        cdef int best
        find_margins(
            view, padded(count) // LANES, start(agent.vectors), start(view.heeded),
            start(view.scratch), start(self.margins)
        )
        find_greatest(count, start(self.margins), &best)
        margin[0] = start(self.margins)[best] if count else 0
        return best if count else NONE

    cdef int say(self, Turn& turn) except -1 nogil:
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        say_word(speaker.words, self.spoken, turn)
        if turn.telling:
            self.portray(speaker, self.spoken, self.meant)
        return SUCCESS

    cdef int adopt(self, Agent* agent, int64_t form, View& view) except -1 nogil:
        """A new word is the topic less the mean of the other objects. Returns its slot."""
        cdef int slot = admit(agent.words, form, self.room)
        shares = start(view.fits)
        for place in range(view.objects):
            shares[place] = <float>-1 / max(<int>view.objects - 1, 1)
        shares[view.topic] = 1
        blend(view, start(view.heeded), shares, start(self.word))
        self.keep_word(agent, slot)
        return slot

    cdef void align(self, Agent* hearer, size_t partner) noexcept nogil:
        cdef View* view = &self.heard
        cdef float rate = max(PACE / (DELAY + hearer.words.usages[self.understood].uses), SLOWEST)
        cdef float thrift = THRIFT * min(max(2 - 2 * hearer.failure / TOLERANCE, 0.0), 1.0)
        fits, word, step = start(view.fits), start(self.word), start(self.step)
        # The step: the topic, less the objects in the measure that the hearer suspected them.
        suspect(view[0], SHARPNESS / hearer.margin, self.best_fit, fits)
        blend(view[0], start(view.points), fits, step)
        if self.partners:
            move_trust(view[0], word, step, start(view.values), self.trust(hearer, partner))
        # The word moves. An agent that is well understood also sheds the word's weak channels.
        move_word(view[0], step, start(view.gains), rate, rate * thrift, word)
        self.keep_word(hearer, self.understood)

    cdef inline void keep_word(self, Agent* agent, int slot) noexcept nogil:
        word = start(self.word)
        store_word(self.seen, start(agent.vectors), slot, word, 1 / length_of(self.seen, word))

    cdef inline void track(self, Agent* agent, View& view) noexcept nogil:
        counts = start(agent.scales)
        means, spreads = counts + self.width, counts + 2 * self.width
        track_scales(view, start(view.values), HORIZON, counts, means, spreads)

    cdef int portray(self, Agent* agent, int slot, vector[float]& cells) except -1 nogil:
        """4 × channels: the word's two coordinates, and the agent's means and spreads."""
        cells.clear()
        if slot != NONE:
            fetch_word(self.seen, start(agent.vectors), slot, start(self.step))
            self.append_word(start(self.step), cells)
            self.append(start(agent.scales) + self.width, 2, cells)

    cdef int append_word(self, const float* word, vector[float]& cells) except -1 nogil:
        for part in range(2):
            for c in range(self.channels):
                cells.push_back(word[banded(c) + part * LANES])

    cdef int append(self, const float* rows, size_t count, vector[float]& cells) except -1 nogil:
        """Add padded rows, without their padding."""
        for row in range(count):
            for c in range(self.channels):
                cells.push_back(rows[row * self.width + c])

    def story(self):
        return {"meant": self.meant, "uncovered": self.uncovered}

    def state(self):
        cdef vector[int64_t] words
        cdef vector[float] vectors, scales, trust
        cdef size_t number, slot, partner, c
        cdef Agent* agent
        cdef float cell
        for number in range(self.agents.size()):
            agent = &self.agents[number]
            list_words(agent.words, number, words)
            for slot in range(agent.words.forms.size()):
                fetch_word(self.seen, start(agent.vectors), slot, start(self.step))
                vectors.push_back(number)
                self.append_word(start(self.step), vectors)
            for cell in (<float>number, agent.margin, agent.spoken, agent.failure):
                scales.push_back(cell)
            self.append(start(agent.scales), 3, scales)
            for partner in range(self.partners):
                trust.push_back(number)
                trust.push_back(partner)
                for c in range(self.channels):
                    trust.push_back(self.trust(agent, partner)[c])
        return {
            "words": matrix(words, 5),
            "vectors": floats(vectors, 1 + 2 * self.channels),
            "scales": floats(scales, 4 + 3 * self.channels),
            "trust": floats(trust, 2 + self.channels),
        }

    cdef restore(
        self, vector[int64_t] words,
        const float[:, :] vectors, const float[:, :] scales, const float[:, :] trust
    ):
        cdef size_t row, part, c, channels = self.channels
        cdef Agent* agent
        for row in range(<size_t>vectors.shape[0]):
            agent = &self.agents.at(words.at(5 * row))
            slot = restore_word(agent.words, &words[5 * row])
            if <size_t>slot >= self.room:
                raise ValueError("an agent has too many words")
            for c in range(2 * channels):
                start(self.word)[banded(c % channels) + c // channels * LANES] = vectors[row, 1 + c]
            store_word(self.seen, start(agent.vectors), slot, start(self.word), 1)
        for row in range(<size_t>scales.shape[0]):
            agent = &self.agents.at(<size_t>scales[row, 0])
            agent.margin = max(scales[row, 1], <float>1e-20)
            agent.spoken, agent.failure = scales[row, 2], scales[row, 3]
            for part in range(3):
                for c in range(channels):
                    value = scales[row, 4 + part * channels + c]
                    start(agent.scales)[part * self.width + c] = value
        for row in range(<size_t>trust.shape[0] if self.partners else 0):
            agent = &self.agents.at(<size_t>trust[row, 0])
            if not 0 <= trust[row, 1] < self.partners:
                raise ValueError("an agent trusts a stranger")
            for c in range(channels):
                self.trust(agent, <size_t>trust[row, 1])[c] = trust[row, 2 + c]


cdef inline wide move_trust(
    View& view, Given word, Given step, Given values, Filled trust
) noexcept nogil:
    """A channel on which a partner's words mislead is heeded less with it. The best stays whole."""
    cdef size_t band, lane, c, i
    cdef float help, best = 0
    for band in range(view.bands):
        for lane in range(LANES):
            c, i = band * LANES + lane, band * PAIR + lane
            help = word[i] * step[i] + word[i + LANES] * step[i + LANES]
            trust[c] = min(max(trust[c] + TRUST_RATE * help, <float>0), TRUST)
    for c in range(view.channels):
        value = values[(c // LANES * view.objects + view.topic) * LANES + c % LANES]
        best = max(trust[c], best) if value == value else best
        if best >= 1:
            return
    for c in range(view.channels):
        trust[c] += 1 - best


cdef floats(vector[float]& cells, size_t columns):
    return table(cells.data(), cells.size() // columns, columns, np.float32)
