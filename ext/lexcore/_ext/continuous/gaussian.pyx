"""The concepts of Botoko Ekila, Nevens, Verheyen, Beuls and Van Eecke (arXiv 2401.08461).

A word has a score and, on each channel, a mean, a deviation and a weight. An object's similarity is
the weighted mean of exp(-|value - mean| / deviation), and a word's power is the topic's similarity
less its best rival's.

Most words of a settled population have either a score of 0 or weight on a single channel. So a
word is compared with all objects at once, on its weighted channels alone, and words of score 0
are looked at only when no other will do.

A channel is one quantity that agents sense. The topic is the object that is talked about, and its
rivals are the other objects. A word's form is the number by which all agents know it, its slot is
its index in one agent, and its sense is its Gaussians. Scores are in millionths. A `Turn` is the
game in progress, a `Percept` what one agent senses in it, and an Outcome says how a game ended (see
engine.pxd). LANES (16) objects are compared at once, with SIMD.
"""

cimport cython
from libc.math cimport NAN, exp, fabs, fabsf, isnan, sqrt
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport LANES, Bits, Filled, decay, fill, padded, wide
from lexcore._ext.continuous.words cimport *
from lexcore._ext.engine cimport *
from lexcore._ext.rules cimport FULL_SCORE, LOST, NONE, WON, Event, Row

import numpy as np

cdef double FIRST_DEVIATION = 0.01  # Of a new word, on channels that run from 0 to 1.
cdef double INHIBITION = 0.02  # What a rival that is just like the winner loses.
cdef double REWARD = 1, PENALTY = 5  # For a channel's counter.
cdef double SATURATED = 35  # Beyond this either way, a counter gives a weight of 0 or 1.

cdef struct Gaussian:  # One word on one channel.
    double count  # Values seen. If 0, the word ignores the channel.
    double mean  # Their mean,
    double squares  # and Welford's sum of squared differences.
    double counter  # The weight is sigmoid(counter / 2).

cdef struct Term:  # A Gaussian in the form that similarities need.
    float mean
    float sharpness  # 1 / deviation.
    float weight

cdef struct Agent:
    Words words  # Their forms,
    vector[int64_t] scores  # their scores, from 0 to FULL_SCORE,
    vector[Gaussian] senses  # and their senses: slots × channels.
    vector[Term] terms  # The senses again, for speed: slots × channels.
    vector[int] weighted  # Slots × channels. A word's row lists the channels that have weight,
    vector[int] lengths  # and this says how many they are.

cdef struct View:  # What one agent makes of its percept.
    size_t channels
    size_t objects
    vector[float] values  # Channels × objects, padded to whole vectors; NaN where there is none.
    vector[char] working  # Whether any object has a value on each channel.
    size_t found  # How many words were found to have a positive power.
    vector[int] candidates  # Their slots come first in this,
    vector[float] powers  # and their powers in this.


cdef inline double weight_of(Gaussian& sense) noexcept nogil:
    """A channel's weight in a word, sigmoid(counter / 2), or 0 if the word never saw it."""
    if sense.count == 0 or sense.counter < -SATURATED:
        return 0
    return 1 if sense.counter > SATURATED else 1 / (1 + exp(-sense.counter / 2))


cdef inline double hellinger_distance(Term a, Term b) noexcept nogil:
    """The Hellinger distance of two normal distributions: from 0 if they are the same, to 1."""
    cdef double sharp_a = a.sharpness, sharp_b = b.sharpness
    cdef double apart = (a.mean - b.mean) * sharp_a * sharp_b
    cdef double both = sharp_a * sharp_a + sharp_b * sharp_b
    cdef double overlap = sqrt(2 * sharp_a * sharp_b / both) * exp(-apart * apart / (4 * both))
    return sqrt(max(1 - overlap, 0.0))


cdef inline double likeness_on(Term a, double total_a, Term b, double total_b) noexcept nogil:
    """One channel's part in the likeness of two words, given each word's total weight."""
    cdef double weight_a = a.weight / total_a, weight_b = b.weight / total_b
    cdef double share = (weight_a + weight_b) / 2 * (1 - fabs(weight_a - weight_b))
    return share * (1 - hellinger_distance(a, b)) if share > 0 else 0


cdef inline void compare(
    Agent& agent, size_t slot, View& view, size_t first, float* similarities
) noexcept nogil:
    """Write the `similarities` of LANES objects, from `first` on, to the word in `slot`.

    The word's weights are not yet normalised.
    """
    cdef size_t i, lane, stride = padded(view.objects)
    cdef const Term* terms = &agent.terms[slot * view.channels]
    cdef const int* weighted = &agent.weighted[slot * view.channels]
    cdef Term term
    cdef float[LANES] sums
    fill(sums, 0)
    for i in range(<size_t>agent.lengths[slot]):
        term = terms[weighted[i]]
        values = &view.values[weighted[i] * stride + first]
        for lane in range(LANES):
            sums[lane] += term.weight * decay(fabsf(values[lane] - term.mean) * term.sharpness)
    for lane in range(LANES):
        similarities[lane] = sums[lane]


cdef wide find_leads(
    Agent& agent, View& view, int topic, const int* slots, size_t count, Filled leads
) noexcept nogil:
    """Write into `leads` the topic's similarity less its best rival's, for the words in `slots`.

    There are `count` of them, and their weights are not yet normalised.
    """
    cdef int block, lane, place, objects = view.objects
    cdef float[LANES] similarities
    cdef float own
    cdef Bits similarity, best  # No similarity is negative, so their bits sort as they do.
    for i in range(count):
        own, best.whole = 0, 0
        for block in range(<int>padded(objects) // LANES):
            compare(agent, slots[i], view, block * LANES, similarities)
            for lane in range(LANES):
                place, similarity.real = block * LANES + lane, similarities[lane]
                similarity.whole &= -<int>((place != topic) & (place < objects))
                best.whole = max(similarity.whole, best.whole)
            if block == topic // LANES:
                own = similarities[topic % LANES]
        leads[i] = own - best.real


cdef inline float total_weight(Agent& agent, size_t slot, View& view) noexcept nogil:
    """The sum of the weights of the word in `slot`, on the working channels. It is never 0."""
    cdef float total = 1e-20
    for i in range(agent.lengths[slot]):
        c = agent.weighted[slot * view.channels + i]
        if view.working[c]:
            total += agent.terms[slot * view.channels + c].weight
    return total


@cython.final
cdef class Gaussians(Concepts):
    """All agents' Gaussian words, and the steps of a game in which they take part."""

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
    cdef vector[char] alone  # Scratch: one value for each channel.

    def __init__(self, settings, state):
        """Build the agents from `GameSettings` and a `state`, which is a dict of stored tables."""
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
        """Replace this agent by one with no words."""
        cdef Agent newborn
        forget_all(newborn.words)
        self.agents[agent] = newborn

    cdef int perceive(self, Turn& turn) except -1 nogil:
        """Begin a game: take in the speaker's and the hearer's values."""
        self.weighed = False
        self.meant.clear()
        self.uncovered.clear()
        self.take_in(self.seen, turn.seen)
        self.take_in(self.heard, turn.heard)

    cdef int take_in(self, View& view, Percept& percept) except -1 nogil:
        """Copy a percept's values into the `view`, channel by channel, and note which work."""
        cdef size_t c, place, stride = padded(percept.rows.size())
        cdef bint working
        view.channels, view.objects = self.channels, percept.rows.size()
        view.values.resize(self.channels * stride, NAN)
        view.working.resize(self.channels)
        for c in range(self.channels):
            working = False
            for place in range(view.objects):
                view.values[c * stride + place] = <float>percept.rows[place][c]
                working |= not isnan(percept.rows[place][c])
            view.working[c] = working

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Say the best word that has a positive power, and return the Outcome so far."""
        turn.meant.clear()
        self.spoken = self.choose(self.seen, turn.seen)
        if self.spoken != NONE:
            return self.say(turn)
        return NO_DISTINCTION if has_twin(turn.seen, self.channels) else NO_WORD

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Let a speaker that lacks a word coin one and say it. Returns the new Outcome."""
        if outcome == NO_DISTINCTION:
            return outcome
        turn.invented = turn.coined[0]
        turn.coined[0] += 1
        self.spoken = self.adopt(turn.seen, turn.invented)
        return self.say(turn)

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said the same word for the topic."""
        cdef int slot = self.choose(self.heard, turn.heard)
        self.weighed = True
        if slot == NONE or turn.said.empty():
            return False
        return self.agents[turn.heard.agent].words.forms[slot] == turn.said[0]

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the object most similar to the one word, NONE for a tie, or UNKNOWN."""
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        self.understood = slot_of(hearer.words, words[0])
        if turn.telling:
            self.uncovered.clear()
            self.append(hearer, self.understood, self.uncovered)
        if self.understood == NONE:
            return UNKNOWN
        self.fits.resize(padded(self.heard.objects))
        fits, objects = self.fits.data(), self.heard.objects
        for block in range(self.fits.size() // LANES):
            compare(hearer[0], self.understood, self.heard, block * LANES, fits + block * LANES)
        return sole_best(fits, objects, highest(fits, objects))

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """Change both agents' scores and words after a game, and return its `outcome` as it was."""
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
                self.weigh(self.heard, turn.heard, True)
            self.reward(turn, self.heard, turn.heard, self.understood)
        elif outcome == UNKNOWN_WORD:
            self.adopt(turn.heard, turn.said[0])
        elif outcome == MISMATCH:
            self.rescore(turn, hearer, self.understood, LOST)
            for place in range(self.heard.objects):
                total += self.fits[place]
            if total > 0:
                self.shift(turn.heard, self.understood)
            else:  # The word is similar to nothing.
                self.centre(turn.heard, self.understood)
        return outcome

    cdef int weigh(self, View& view, Percept& percept, bint scored) except -1 nogil:
        """List in `view` the words of positive power for the percept's agent, with their powers.

        If `scored`, only words with a score above 0 are tried, and otherwise only those of score 0.
        The lists are filtered without branches, which would often be mispredicted.
        """
        cdef Agent* agent = &self.agents[percept.agent]
        cdef size_t i, slot, words = agent.scores.size(), asked = 0, found = 0
        view.candidates.resize(words)
        view.powers.resize(words)
        scores, slots, powers = agent.scores.data(), view.candidates.data(), view.powers.data()
        for slot in range(words):
            slots[asked] = slot
            asked += (scores[slot] > 0) == scored
        find_leads(agent[0], view, percept.topic, slots, asked, powers)
        for i in range(asked):
            slot, lead = slots[i], powers[i]
            slots[found], powers[found] = slot, lead
            found += lead > 0
        for i in range(found):
            powers[i] /= total_weight(agent[0], slots[i], view)
        view.found = found

    cdef int choose(self, View& view, Percept& percept) except -2 nogil:
        """The slot of the word with the best positive power × score, or NONE.

        Only if there is none do words of score 0 compete, by their power alone.
        """
        cdef Agent* agent = &self.agents[percept.agent]
        cdef int best = NONE
        cdef double worth, most = 0
        self.weigh(view, percept, True)
        if view.found == 0:
            self.weigh(view, percept, False)
        for i in range(view.found):
            worth = <double>view.powers[i] * max(agent.scores[view.candidates[i]], 1)
            if worth > most:
                best, most = view.candidates[i], worth
        return best

    cdef int say(self, Turn& turn) except -1 nogil:
        """Utter the speaker's word in the slot `spoken`, and return SUCCESS."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        say_word(speaker.words, self.spoken, turn)
        if turn.telling:
            self.append(speaker, self.spoken, self.meant)
        return SUCCESS

    cdef int adopt(self, Percept& percept, int64_t form) except -1 nogil:
        """Give the percept's agent a new word around the topic, and return its slot."""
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
        """Raise the score of the word in the slot `winner`, and shift it toward the topic.

        The other candidates in the `view` lose score, by their likeness to it.
        """
        cdef Agent* agent = &self.agents[percept.agent]
        cdef double loss
        self.rescore(turn, agent, winner, WON)
        self.shift(percept, winner)
        if not turn.rules.inhibits:
            return
        for i in range(view.found):
            slot = view.candidates[i]
            if agent.scores[slot] and slot != winner:
                loss = INHIBITION * FULL_SCORE * self.likeness(agent, view, slot, winner)
                agent.scores[slot] = max(agent.scores[slot] - <int64_t>(loss + 0.5), 0)

    cdef void rescore(self, Turn& turn, Agent* agent, int slot, Event event) noexcept nogil:
        """Count a use of the word in `slot`, and move its score by the rules after this `event`."""
        cdef Usage* usage = &agent.words.usages[slot]
        count_use(agent.words, slot, event == WON)
        score = turn.rules.rescore(
            event, agent.scores[slot], usage.uses, usage.successes, turn.rules
        )
        agent.scores[slot] = max(score, 0)

    cdef double likeness(self, Agent* agent, View& view, size_t a, size_t b) noexcept nogil:
        """How alike the agent's words in slots `a` and `b` are, from 0 to 1.

        It is the sum over channels of mean weight × (1 - difference of weights) × (1 - Hellinger
        distance).
        """
        cdef const Term* terms_a = &agent.terms[a * self.channels]
        cdef const Term* terms_b = &agent.terms[b * self.channels]
        cdef double total_a = total_weight(agent[0], a, view)
        cdef double total_b = total_weight(agent[0], b, view)
        cdef double total = 0
        # Each channel on which either has weight is taken once.
        for i in range(agent.lengths[a]):
            c = agent.weighted[a * self.channels + i]
            if view.working[c]:
                total += likeness_on(terms_a[c], total_a, terms_b[c], total_b)
        for i in range(agent.lengths[b]):
            c = agent.weighted[b * self.channels + i]
            if view.working[c] and terms_a[c].weight == 0:
                total += likeness_on(terms_a[c], total_a, terms_b[c], total_b)
        return total

    cdef int make_room(self, Agent* agent) except -1 nogil:
        """Grow the agent's arrays, so that they hold a sense for each of its forms."""
        cdef size_t count = agent.words.forms.size()
        agent.scores.resize(count)
        agent.lengths.resize(count)
        agent.senses.resize(count * self.channels)
        agent.terms.resize(count * self.channels)
        agent.weighted.resize(count * self.channels)

    cdef void refresh(self, Agent* agent, size_t slot) noexcept nogil:
        """Bring a word's terms, and its list of weighted channels, up to date with its sense."""
        cdef size_t c, first = slot * self.channels
        cdef int length = 0
        for c in range(self.channels):
            sense, term = &agent.senses[first + c], &agent.terms[first + c]
            term.mean = <float>sense.mean
            term.sharpness = <float>sqrt(max(sense.count, 1.0) / sense.squares)
            term.weight = <float>weight_of(sense[0])
            agent.weighted[first + length] = c
            length += term.weight > 0
        agent.lengths[slot] = length

    cdef int append(self, Agent* agent, int slot, vector[double]& cells) except -1 nogil:
        """Append the sense in `slot`, channels × 4, to `cells`, unless the slot is NONE."""
        cdef const double* first
        if slot != NONE:
            first = <const double*>&agent.senses[slot * self.channels]
            cells.insert(cells.end(), first, first + 4 * self.channels)

    def story(self):
        """For a game that is told, the senses that the speaker and the hearer have for the word."""
        return {"meant": self.meant, "uncovered": self.uncovered}

    def state(self):
        """All agents' words, as the tables that lexcore.games.concepts.continuous describes."""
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
