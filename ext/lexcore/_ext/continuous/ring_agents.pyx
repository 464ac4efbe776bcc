"""Agents whose words are vectors over rings of values (see ring.pxd).

This is all that does not depend on how many words are said: sensing, the pool of forms, attention
to a partner's channels, pointing, and storage. prototypes.pyx and phrases.pyx add the speech.

A ring is a circle onto which an agent maps one sensory channel, by its scales: the running mean and
spread of the channel's values. A word has two coordinates on each ring, and an object's score is
its dot product with the word. A word's form is the number by which all agents know it, and a pool
is a fixed set of forms from which a group takes its new words. An agent's trust in a channel,
capped at 1, is that channel's attention weight with one partner. The topic is the object that is
talked about, and a `Turn` is the game in progress (see engine.pxd).
"""

from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.continuous.ring cimport *
from lexcore._ext.continuous.words cimport *
from lexcore._ext.engine cimport *
from lexcore._ext.rng cimport happens
from lexcore._ext.rules cimport NONE

import numpy as np

# An agent takes words from the second half of the pool only after so many hearings for each form,
cdef double HEARINGS_BEFORE_GROWTH = 140
cdef float MIN_FAILURE_SHARE = 0.007  # and only if it fails as a hearer more often than this.
cdef double GROWTH_GAMES = 400  # It then takes one with the chance 1 / (this × agents × failures).
cdef float MAX_TRUST = 2.0  # In a channel, and also the first. Below 1 it is the attention weight.
cdef float TRUST_RATE = 0.05  # The learning rate of trust.


cdef class RingAgents(Concepts):
    """All agents' words, scales and trust, and the steps that both ways of speaking share."""

    def __init__(self, settings, state, float reach):
        """Build the agents from `GameSettings` and a `state`, which is a dict of stored tables.

        `reach` is the number of spreads from a channel's mean to a quarter of the way round its
        ring.
        """
        self.seen.reach = self.heard.reach = reach
        self.channels = self.seen.channels = self.heard.channels = settings.channels
        self.width = padded(self.channels)
        self.seen.bands = self.heard.bands = self.width // LANES
        self.pool, self.shared = settings.lexicon_size, settings.shared_forms
        # Agents that have met other groups may bring more words than these settings allow for.
        _, held = np.unique(state["words"][:, 0], return_counts=True)
        self.room = held.max(initial=settings.lexicon_room)
        self.invention, self.partners = settings.invention, settings.known_partners
        allot(self.naive, self.width, MAX_TRUST)
        allot(self.word, 2 * self.width, 0)
        allot(self.step, 2 * self.width, 0)
        self.agents.resize(settings.agents)
        for agent in range(settings.agents):
            self.be_born(agent)
        for agent, group in enumerate(state["groups"].tolist()):
            self.agents.at(agent).first_form = max(group, 0) * self.pool
        self.restore(state)

    cdef int be_born(self, int number) except -1 nogil:
        """Replace the agent of this `number` by one with no words, whom all others trust anew."""
        cdef Agent* agent = &self.agents[number]
        forget_all(agent.words)
        agent.margin, agent.spoken, agent.failure = 0.5, 0, 0.5
        allot(agent.vectors, padded(self.room) // LANES * block_size(self.seen), 0)
        allot(agent.scales, 3 * self.width, 0)
        scales = start(agent.scales)
        for c in range(self.width):  # Until it has sensed anything: those of even values.
            scales[self.width + c], scales[2 * self.width + c] = 0.5, 0.25
        if self.partners:
            allot(agent.trust, self.partners * self.width, MAX_TRUST)
        for other in range(self.partners):
            if not self.agents[other].trust.empty():
                for c in range(self.channels):
                    self.trust(&self.agents[other], number)[c] = MAX_TRUST

    cdef int perceive(self, Turn& turn) except -1 nogil:
        """Begin a game: copy both agents' values, and place the speaker's on its rings."""
        self.listening = False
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

    cdef int64_t new_form(self, Turn& turn, Agent* speaker) noexcept nogil:
        """A form for a speaker that lacks a word, or NONE if it may not coin one."""
        cdef size_t half = (self.pool + 1) // 2
        if self.shared:
            return unused_form(speaker.words, speaker.first_form, half, turn.random)
        if not happens(turn.random, self.invention):
            return NONE
        turn.coined[0] += 1
        return turn.coined[0] - 1

    cdef int64_t extra_form(self, Turn& turn, Agent* speaker) noexcept nogil:
        """Now and then, return an unused form for a speaker that often fails; otherwise NONE.

        Few words are soonest agreed. Where they do not suffice, as under noise, more follow.
        """
        cdef bint needed = (
            speaker.words.clock > HEARINGS_BEFORE_GROWTH * self.pool
            and speaker.failure > MIN_FAILURE_SHARE
        )
        cdef double chance = 1 / (
            GROWTH_GAMES * self.agents.size() * max(speaker.failure, MIN_FAILURE_SHARE)
        )
        if self.shared and needed and happens(turn.random, chance):
            return unused_form(speaker.words, speaker.first_form, self.pool, turn.random)
        return NONE

    cdef int point(self) noexcept nogil:
        """The place of the hearer's object with the best score for `word`, or NONE for a tie."""
        parts, fits = start(self.heard.scratch), start(self.heard.fits)
        quarters = parts + padded(self.heard.objects) * LANES
        find_fits(self.heard, start(self.word), start(self.heard.attended), parts, quarters, fits)
        self.best_fit = highest(fits, self.heard.objects)
        return sole_best(fits, self.heard.objects, self.best_fit)

    cdef void find_step(self, Agent* hearer, size_t partner, float sharpness) noexcept nogil:
        """After `point`, fill `step` with the gradient of the topic's log-likelihood by the word.

        Under a softmax of `sharpness` × the scores, that is the topic's point less the mean of all
        objects' points, weighted by their probabilities. The hearer's trust in each channel with
        this `partner` follows the same gradient.
        """
        cdef View* view = &self.heard
        fits, word, step = start(view.fits), start(self.word), start(self.step)
        suspect(view[0], sharpness, self.best_fit, fits)
        blend(view[0], start(view.points), fits, step)
        if self.partners:
            move_trust(view[0], word, step, start(view.values), self.trust(hearer, partner))

    cdef int portray(
        self, Agent* agent, const float* word, vector[float]& cells
    ) except -1 nogil:
        """Fill `cells` with a `word` and the scales of its `agent`, from which Python describes it.

        They are four rows of a value for each channel: the word's two coordinates, means and
        spreads.
        """
        cells.clear()
        self.append_word(word, cells)
        self.append(start(agent.scales) + self.width, 2, cells)

    cdef int append_word(self, const float* word, vector[float]& cells) except -1 nogil:
        """Append a word to `cells`: each channel's first coordinate, and then each one's second."""
        for part in range(2):
            for c in range(self.channels):
                cells.push_back(word[banded(c) + part * LANES])

    cdef int append(self, const float* rows, size_t count, vector[float]& cells) except -1 nogil:
        """Append to `cells` so many `rows` of a value for each channel, without their padding."""
        for row in range(count):
            for c in range(self.channels):
                cells.push_back(rows[row * self.width + c])

    cdef void read_word(self, const float* cells, float* word) noexcept nogil:
        """Fill a word's bands from `cells`, which are in the order of `append_word`."""
        for part in range(2):
            for c in range(self.channels):
                word[banded(c) + part * LANES] = cells[part * self.channels + c]

    def story(self):
        """For a game that is told, what was meant and understood, as `portray` gives them."""
        return {"meant": self.meant, "uncovered": self.uncovered}

    def state(self):
        """All agents, as the tables that lexcore.games.concepts.continuous describes."""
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

    cdef restore(self, state):
        """Give newborn agents the words, scales and trust in the tables that `state` gave."""
        cdef vector[int64_t] words = cells_of(state["words"])
        cdef const float[:, ::1] vectors = np.ascontiguousarray(state["vectors"])
        cdef const float[:, :] scales = state["scales"]
        cdef const float[:, :] trust = state["trust"]
        cdef size_t row, part, c, channels = self.channels
        cdef Agent* agent
        if words.size() != 5 * <size_t>vectors.shape[0]:
            raise ValueError("its words and their senses do not fit")
        for row in range(<size_t>vectors.shape[0]):
            agent = &self.agents.at(words.at(5 * row))
            slot = restore_word(agent.words, &words[5 * row])
            self.read_word(&vectors[row, 1], start(self.word))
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
    """Change an agent's `trust` in each channel by the dot product of `word` and `step` there.

    `step` is the gradient from `find_step`, so a channel on which a partner's words mislead loses
    attention. Of the channels on which the topic has `values`, the most trusted keeps a weight of
    1.
    """
    cdef size_t band, lane, c, i
    cdef float benefit, best = 0
    for band in range(view.bands):
        for lane in range(LANES):
            c, i = band * LANES + lane, band * PAIR + lane
            benefit = word[i] * step[i] + word[i + LANES] * step[i + LANES]
            trust[c] = min(max(trust[c] + TRUST_RATE * benefit, <float>0), MAX_TRUST)
    for c in range(view.channels):
        value = values[(c // LANES * view.objects + view.topic) * LANES + c % LANES]
        best = max(trust[c], best) if value == value else best
        if best >= 1:
            return
    for c in range(view.channels):
        trust[c] += 1 - best


cdef object floats(vector[float]& cells, size_t columns):
    """The flat `cells` as a NumPy table of float32, with so many columns."""
    return table(cells.data(), cells.size() // columns, columns, np.float32)
