"""The concepts of Botoko Ekila, Nevens, Verheyen, Beuls and Van Eecke (arXiv 2401.08461).

A word has a score and, on each channel, a mean, a deviation and a weight. An object's similarity is
the weighted mean of exp(-|value - mean| / deviation), and a word's power is the topic's similarity
less its best rival's.
"""

cimport cython
from libc.math cimport exp, fabs, fabsf, isnan, sqrt
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport Filled, Given, decay, padded, wide
from lexcore._ext.continuous.words cimport *
from lexcore._ext.engine cimport *
from lexcore._ext.rules cimport FULL_SCORE, LOST, NONE, WON, Event, Row

import numpy as np

cdef double FIRST_DEVIATION = 0.01
cdef double INHIBITION = 0.02  # What a rival that is just like the winner loses.
cdef double REWARD = 1, PENALTY = 5  # For a channel's counter.
cdef double SATURATED = 35  # Beyond this either way, a counter gives a weight of 0 or 1.

cdef struct Gaussian:  # One word on one channel.
    double count  # Values seen. If 0, the word ignores the channel.
    double mean  # Their mean,
    double squares  # and Welford's sum of squared differences.
    double counter  # The weight is sigmoid(counter / 2).

cdef struct Agent:
    Words words  # Their forms,
    vector[int64_t] scores  # their scores, from 0 to FULL_SCORE,
    vector[Gaussian] senses  # and their senses: slots × channels.
    size_t stride  # Slots in each row of the next.
    vector[float] rows  # The senses again, for speed: channels × (mean, 1 / deviation, weight).

cdef struct View:  # What one agent makes of its percept.
    vector[char] working  # Whether any object has a value on each channel.
    vector[float] powers  # Each word's.


cdef inline double weight_of(Gaussian& sense) noexcept nogil:
    if sense.count == 0 or sense.counter < -SATURATED:
        return 0
    return 1 if sense.counter > SATURATED else 1 / (1 + exp(-sense.counter / 2))


cdef wide add_similarity(
    size_t slots, float value, Given means, Given sharpness, Given weights, Filled totals
) noexcept nogil:
    for slot in range(slots):
        totals[slot] += weights[slot] * decay(fabsf(value - means[slot]) * sharpness[slot])


@cython.final
cdef class Gaussians(Concepts):
    cdef vector[Agent] agents  # The population.
    cdef size_t channels  # Of each agent.
    cdef size_t room  # Words that an agent can hold.
    cdef View seen  # The speaker's,
    cdef View heard  # and the hearer's.
    cdef int spoken  # The slot of the speaker's word.
    cdef int understood  # The slot of the word that the hearer last interpreted, or NONE,
    cdef vector[float] fits  # and each object's similarity to it.
    cdef bint weighed  # Whether the hearer's powers are those of this game.
    cdef vector[double] meant  # The two senses; only in a game
    cdef vector[double] uncovered  # that is told.
    cdef vector[float] totals  # Scratch: two values
    cdef vector[float] rivals  # for each slot,
    cdef vector[char] alone  # and one for each channel.

    def __init__(self, settings, state):
        cdef vector[int64_t] words = cells_of(state["words"])
        cdef const double[:, :] senses = state["gaussians"]
        cdef size_t row, c
        self.channels, self.room = settings.channels, settings.lexicon_size
        self.alone.resize(self.channels)
        self.agents.resize(settings.agents)
        for row in range(<size_t>senses.shape[0]):
            agent = &self.agents.at(words.at(5 * row))
            slot = restore_word(agent.words, &words[5 * row])
            self.make_room(agent)
            agent.scores[slot] = <int64_t>senses[row, 1]
            for c in range(self.channels):
                at = 2 + 4 * c
                agent.senses[slot * self.channels + c] = Gaussian(
                    senses[row, at], senses[row, at + 1], senses[row, at + 2], senses[row, at + 3]
                )
            self.refresh(agent, slot)

    cdef int be_born(self, int agent) except -1 nogil:
        cdef Agent newborn
        forget_all(newborn.words)
        newborn.stride = 0
        self.agents[agent] = newborn

    cdef int perceive(self, Turn& turn) except -1 nogil:
        self.weighed = False
        self.meant.clear()
        self.uncovered.clear()
        self.find_working(self.seen, turn.seen)
        return self.find_working(self.heard, turn.heard)

    cdef int find_working(self, View& view, Percept& percept) except -1 nogil:
        view.working.assign(self.channels, False)
        for place in range(percept.rows.size()):
            for c in range(self.channels):
                view.working[c] |= not isnan(percept.rows[place][c])

    cdef int speak(self, Turn& turn) except -1 nogil:
        turn.meant.clear()
        self.spoken = self.choose(self.seen, turn.seen)
        if self.spoken != NONE:
            return self.say(turn)
        return NO_DISTINCTION if has_twin(turn.seen, self.channels) else NO_WORD

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        if outcome == NO_DISTINCTION:
            return outcome
        turn.invented = turn.coined[0]
        turn.coined[0] += 1
        self.spoken = self.adopt(turn.seen, turn.invented)
        return self.say(turn)

    cdef int agrees(self, Turn& turn) except -1 nogil:
        cdef int slot = self.choose(self.heard, turn.heard)
        self.weighed = True
        if slot == NONE or turn.said.empty():
            return False
        return self.agents[turn.heard.agent].words.forms[slot] == turn.said[0]

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        self.understood = slot_of(hearer.words, words[0])
        if turn.telling:
            self.uncovered.clear()
            self.append(hearer, self.understood, self.uncovered)
        if self.understood == NONE:
            return UNKNOWN
        self.fits.assign(turn.heard.rows.size(), 0)
        for place in range(self.fits.size()):
            self.compare(hearer, self.understood, 1, turn.heard.rows[place], &self.fits[place])
        fits, objects = self.fits.data(), self.fits.size()
        return sole_best(fits, objects, highest(fits, objects))

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef float total = 0
        # A word that was just invented could not have been understood, so it is not punished.
        cdef bint speaker_learns = turn.invented == NONE and not turn.rules.teaching
        if speaker_learns and outcome == SUCCESS:
            self.reward(turn, self.seen, turn.seen, self.spoken)
        elif speaker_learns and (outcome == UNKNOWN_WORD or outcome == MISMATCH):
            self.rescore(turn, speaker, self.spoken, LOST)
        if outcome == SUCCESS:
            if not self.weighed:
                self.weigh(self.heard, turn.heard)
            self.reward(turn, self.heard, turn.heard, self.understood)
        elif outcome == UNKNOWN_WORD:
            self.adopt(turn.heard, turn.said[0])
        elif outcome == MISMATCH:
            self.rescore(turn, hearer, self.understood, LOST)
            for place in range(self.fits.size()):
                total += self.fits[place]
            if total > 0:
                self.shift(turn.heard, self.understood)
            else:  # The word is similar to nothing.
                self.centre(turn.heard, self.understood)
        return outcome

    cdef inline void compare(
        self, Agent* agent, size_t first, size_t count, Row values, float* totals
    ) noexcept nogil:
        """Add one object's similarity to `count` words, before their weights are normalised."""
        cdef size_t stride = agent.stride
        for c in range(self.channels):
            if not isnan(values[c]):
                means = agent.rows.data() + 3 * c * stride + first
                add_similarity(count, values[c], means, means + stride, means + 2 * stride, totals)

    cdef int weigh(self, View& view, Percept& percept) except -1 nogil:
        """Find each word's power."""
        cdef Agent* agent = &self.agents[percept.agent]
        cdef size_t slot, c, slots = padded(agent.words.forms.size())
        cdef int place
        self.rivals.assign(slots, 0)
        for place in range(<int>percept.rows.size()):
            self.totals.assign(slots, 0)
            self.compare(agent, 0, slots, percept.rows[place], self.totals.data())
            if place == percept.topic:
                view.powers = self.totals
            else:
                for slot in range(slots):
                    self.rivals[slot] = max(self.totals[slot], self.rivals[slot])
        self.totals.assign(slots, 1e-20)
        for c in range(self.channels):
            if view.working[c]:
                for slot in range(slots):
                    self.totals[slot] += agent.rows[(3 * c + 2) * agent.stride + slot]
        for slot in range(slots):
            view.powers[slot] = (view.powers[slot] - self.rivals[slot]) / self.totals[slot]

    cdef int choose(self, View& view, Percept& percept) except -2 nogil:
        """The best positive power × score or, among words of score 0, the best positive power."""
        cdef Agent* agent = &self.agents[percept.agent]
        cdef int slot, best = NONE, spare = NONE
        cdef double worth, most = 0, strongest = 0
        self.weigh(view, percept)
        for slot in range(<int>agent.scores.size()):
            worth = <double>view.powers[slot] * agent.scores[slot]
            if worth > most:
                best, most = slot, worth
            if view.powers[slot] > strongest:
                spare, strongest = slot, view.powers[slot]
        return spare if best == NONE else best

    cdef int say(self, Turn& turn) except -1 nogil:
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        say_word(speaker.words, self.spoken, turn)
        if turn.telling:
            self.append(speaker, self.spoken, self.meant)
        return SUCCESS

    cdef int adopt(self, Percept& percept, int64_t form) except -1 nogil:
        """Invention and adoption are alike. Returns the word's slot."""
        cdef Agent* agent = &self.agents[percept.agent]
        cdef int slot = admit(agent.words, form, self.room)
        self.make_room(agent)
        self.centre(percept, slot)
        return slot

    cdef void centre(self, Percept& percept, size_t slot) noexcept nogil:
        """Make the word a narrow one around the topic, with the score of a new word."""
        cdef Agent* agent = &self.agents[percept.agent]
        cdef Gaussian* senses = &agent.senses[slot * self.channels]
        cdef double value
        agent.scores[slot] = FULL_SCORE // 2
        for c in range(self.channels):
            value = percept.rows[percept.topic][c]
            senses[c] = Gaussian(0, 0, FIRST_DEVIATION * FIRST_DEVIATION, 0)
            if not isnan(value):
                senses[c].count, senses[c].mean = 1, value
        self.refresh(agent, slot)

    cdef void shift(self, Percept& percept, size_t slot) noexcept nogil:
        """Move the word toward the topic, and favour the channels that single the topic out."""
        cdef Agent* agent = &self.agents[percept.agent]
        cdef Gaussian* senses = &agent.senses[slot * self.channels]
        cdef Row topic = percept.rows[percept.topic]
        cdef double before, distance
        cdef bint rival, any_alone = False
        for c in range(self.channels):
            if isnan(topic[c]):
                continue
            before = topic[c] - senses[c].mean
            senses[c].count += 1
            senses[c].mean += before / senses[c].count
            senses[c].squares += before * (topic[c] - senses[c].mean)
            distance, self.alone[c] = fabs(topic[c] - senses[c].mean), True
            for place in range(<int>percept.rows.size()):
                rival = fabs(percept.rows[place][c] - senses[c].mean) <= distance
                self.alone[c] &= not (rival & (place != percept.topic))
            any_alone |= self.alone[c]
        for c in range(self.channels):
            if not isnan(topic[c]):
                senses[c].counter += REWARD if self.alone[c] or not any_alone else -PENALTY
        self.refresh(agent, slot)

    cdef void reward(self, Turn& turn, View& view, Percept& percept, int winner) noexcept nogil:
        """The word gains and shifts. Others that would have done lose, by their likeness to it."""
        cdef Agent* agent = &self.agents[percept.agent]
        cdef double loss
        self.rescore(turn, agent, winner, WON)
        self.shift(percept, winner)
        if not turn.rules.inhibits:
            return
        for slot in range(<int>min(view.powers.size(), agent.scores.size())):
            if view.powers[slot] > 0 and agent.scores[slot] and slot != winner:
                loss = INHIBITION * FULL_SCORE * self.likeness(agent, view, slot, winner)
                agent.scores[slot] = max(agent.scores[slot] - <int64_t>(loss + 0.5), 0)

    cdef void rescore(self, Turn& turn, Agent* agent, int slot, Event event) noexcept nogil:
        cdef Usage* usage = &agent.words.usages[slot]
        count_use(agent.words, slot, event == WON)
        score = turn.rules.rescore(
            event, agent.scores[slot], usage.uses, usage.successes, turn.rules
        )
        agent.scores[slot] = max(score, 0)

    cdef double likeness(self, Agent* agent, View& view, size_t a, size_t b) noexcept nogil:
        """The sum of mean weight × (1 - difference of weights) × (1 - Hellinger distance)."""
        cdef size_t c, stride = agent.stride
        cdef double total_a = 1e-20, total_b = 1e-20, total = 0
        cdef double weight_a, weight_b, sharp_a, sharp_b, apart, both, overlap
        for c in range(self.channels):
            total_a += view.working[c] * agent.rows[(3 * c + 2) * stride + a]
            total_b += view.working[c] * agent.rows[(3 * c + 2) * stride + b]
        for c in range(self.channels):
            row = agent.rows.data() + 3 * c * stride
            weight_a, weight_b = row[2 * stride + a] / total_a, row[2 * stride + b] / total_b
            if view.working[c] and weight_a + weight_b > 0:
                sharp_a, sharp_b = row[stride + a], row[stride + b]
                apart = (row[a] - row[b]) * sharp_a * sharp_b
                both = sharp_a * sharp_a + sharp_b * sharp_b
                overlap = sqrt(2 * sharp_a * sharp_b / both) * exp(-apart * apart / (4 * both))
                overlap = 1 - sqrt(max(1 - overlap, 0.0))
                total += (weight_a + weight_b) / 2 * (1 - fabs(weight_a - weight_b)) * overlap
        return total

    cdef int make_room(self, Agent* agent) except -1 nogil:
        """For as many senses as the agent has forms."""
        cdef size_t slot, count = agent.words.forms.size()
        agent.scores.resize(count)
        agent.senses.resize(count * self.channels)
        if count > agent.stride:
            agent.stride = padded(count + count // 4)
            agent.rows.assign(3 * self.channels * agent.stride, 0)
            for slot in range(count - 1):
                self.refresh(agent, slot)

    cdef void refresh(self, Agent* agent, size_t slot) noexcept nogil:
        cdef Gaussian* senses = &agent.senses[slot * self.channels]
        for c in range(self.channels):
            cell = &agent.rows[3 * c * agent.stride + slot]
            cell[0] = <float>senses[c].mean
            cell[agent.stride] = <float>sqrt(max(senses[c].count, 1.0) / senses[c].squares)
            cell[2 * agent.stride] = <float>weight_of(senses[c])

    cdef int append(self, Agent* agent, int slot, vector[double]& cells) except -1 nogil:
        """Add a word's sense, channels × 4, if there is a word."""
        cdef const double* first
        if slot != NONE:
            first = <const double*>&agent.senses[slot * self.channels]
            cells.insert(cells.end(), first, first + 4 * self.channels)

    def story(self):
        return {"meant": self.meant, "uncovered": self.uncovered}

    def state(self):
        cdef vector[int64_t] words
        cdef vector[double] senses
        cdef int number, slot
        for number in range(<int>self.agents.size()):
            agent = &self.agents[number]
            list_words(agent.words, number, words)
            for slot in range(<int>agent.scores.size()):
                senses.push_back(number)
                senses.push_back(agent.scores[slot])
                self.append(agent, slot, senses)
        gaussians = table(senses.data(), words.size() // 5, 2 + 4 * self.channels, np.float64)
        return {"words": matrix(words, 5), "gaussians": gaussians}
