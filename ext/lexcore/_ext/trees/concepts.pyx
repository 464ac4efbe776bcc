"""Steels' kind of concept: discrimination trees, and words for sets of their features.

The steps and cases are those of the paper's section 3.1.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport binary_search, includes
from libcpp.vector cimport vector

from lexcore._ext.engine cimport *
from lexcore._ext.rng cimport happens
from lexcore._ext.rules cimport LOST, NONE, WON
from lexcore._ext.trees.bitset cimport intersect, room
from lexcore._ext.trees.features cimport *
from lexcore._ext.trees.lexicon cimport *
from lexcore._ext.trees.nodes cimport *
from lexcore._ext.trees.reading cimport Reading, uncover
from lexcore._ext.trees.set_cover cimport Search, find_sets, possible, take_set

cdef struct Agent:
    Trees trees  # Its concepts,
    Lexicon lexicon  # its words for them,
    int64_t age  # and the games that it has played.


@cython.final
cdef class TreeConcepts(Concepts):
    cdef vector[Agent] agents  # The population.
    cdef int channels  # Trees in each agent.
    cdef int max_depth  # The most splits from a root to a leaf.
    cdef int hypotheses  # The most sets that a hearer ties to a word at once.
    cdef bint repair  # Whether a hearer also adopts a word that it misunderstood.
    cdef bint refine  # Whether a hearer that adopts a word also splits a leaf.
    cdef bint any_sense  # Whether a speaker may use a word in any sense, not just its best.
    cdef double invention  # The chance that a speaker with no word coins one.
    cdef int64_t forget  # An agent's games between prunings; 0 for never.
    cdef Context seen  # The speaker's percept,
    cdef Context heard  # and the hearer's.
    cdef Search search  # For distinctive sets.
    cdef Reading reading  # The hearer's reading of the words.
    cdef vector[int64_t] entries  # The speaker's entries for its words.
    cdef vector[int64_t] uncovered  # The features of that reading.
    cdef vector[int64_t] expected  # The hearer's own best set; only in a game that is told.
    cdef vector[int64_t] features  # Scratch, kept to save allocations: one set,
    cdef vector[int64_t] spare  # a second one,
    cdef vector[uint64_t] masks  # and two masks.

    def __init__(self, settings, state):
        self.channels = self.seen.channels = self.heard.channels = settings.channels
        self.search.limit = self.reading.limit = settings.search_limit
        self.repair, self.refine = settings.repair, settings.refine
        self.hypotheses, self.any_sense = settings.hypotheses, settings.any_sense
        self.invention, self.forget = settings.invention, settings.forget or 0
        self.max_depth, self.ranged = settings.max_depth, True
        self.agents.resize(settings.agents)
        for agent in range(settings.agents):
            self.be_born(agent)
        for agent, age in state["ages"].tolist():
            self.agents.at(agent).age = age
        self.restore_splits(cells_of(state["splits"]))
        self.restore_entries(cells_of(state["entries"]), cells_of(state["features"][:, 1]))

    cdef int be_born(self, int agent) except -1 nogil:
        self.agents[agent].trees.clear()
        self.agents[agent].trees.resize(self.channels)
        self.agents[agent].lexicon.entries.clear()
        self.agents[agent].lexicon.leads.clear()
        self.agents[agent].age = 0

    cdef int perceive(self, Turn& turn) except -1 nogil:
        self.search.bounded = &turn.bounded
        self.uncovered.clear()
        self.expected.clear()
        digitise(self.seen, turn.seen)
        if turn.heard.topic == turn.seen.topic and turn.heard.rows == turn.seen.rows:
            frame(self.heard, turn.heard)
            self.heard.cells = self.seen.cells
        elif turn.heard.agent != NONE:
            digitise(self.heard, turn.heard)

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Steps 3 and 4: a distinctive set that can be said, or else the best of all."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if turn.heard.agent != NONE and self.cover(speaker, self.seen, self.entries, turn.said):
            unite(speaker.lexicon, self.entries, turn.meant)
            return SUCCESS
        if not best_set(self.search, speaker.trees, self.seen, turn.meant):
            return NO_DISTINCTION
        return SUCCESS if turn.heard.agent == NONE else NO_WORD

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Cases 1 and 2. A new word waits for a later game."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if outcome == NO_DISTINCTION:
            grow(speaker.trees, self.seen, self.max_depth, speaker.age, turn.random)
        elif happens(turn.random, self.invention):
            self.invent(turn, speaker)
        return outcome

    cdef int agrees(self, Turn& turn) except -1 nogil:
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        if turn.telling:
            best_set(self.search, hearer.trees, self.heard, self.expected)
        if turn.said.empty() or not self.cover(hearer, self.heard, self.features, self.spare):
            return False
        return self.spare == turn.said

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef bint pointing = turn.rules.points_first and self.heard.topic != NONE
        uncover(self.reading, hearer.lexicon, words, self.heard, pointing)
        unite(hearer.lexicon, self.reading.entries, self.uncovered)
        turn.bounded |= self.reading.work > self.reading.limit
        return self.reading.referent

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        use(speaker.trees, turn.meant, speaker.age)
        if turn.heard.topic != NONE:
            outcome = self.align(turn, speaker, &self.agents[turn.heard.agent], outcome)
        if turn.heard.agent != NONE:
            self.grow_older(&self.agents[turn.heard.agent])
        self.grow_older(speaker)
        return outcome

    cdef int align(self, Turn& turn, Agent* speaker, Agent* hearer, int outcome) except -1 nogil:
        """What both learn once the hearer knows the topic."""
        cdef bint spoke = not turn.said.empty()
        cdef int depth
        if outcome == SUCCESS:  # Case 4(a).
            use(hearer.trees, self.uncovered, hearer.age)
            self.reward(turn, speaker.lexicon, self.entries)
            self.reward(turn, hearer.lexicon, self.reading.entries)
            return SUCCESS
        self.blame(turn, speaker.lexicon, hearer.lexicon)
        offer_features(self.search, hearer.trees, self.heard)
        if not possible(self.search, self.heard.others.data()):  # Case 1.
            grow(hearer.trees, self.heard, self.max_depth, hearer.age, turn.random)
            return HEARER_NO_DISTINCTION if spoke else outcome
        if outcome == UNKNOWN_WORD or outcome == MISMATCH and self.repair:  # Cases 3 and 4(b).
            self.adopt(turn, hearer.lexicon)
            if self.refine:
                # The speaker may make a distinction that the hearer lacks. Fine ones are tried only
                # where one feature did not do, or else noise would deepen the trees without end.
                depth = self.max_depth if self.search.size > 1 else min(self.max_depth, 2)
                grow(hearer.trees, self.heard, depth, hearer.age, turn.random)
        return outcome

    cdef int cover(
        self, Agent* agent, Context& context, vector[int64_t]& entries, vector[int64_t]& words
    ) except -1 nogil:
        """The fewest and best words whose meanings single out the topic; returns how many."""
        offer_words(self.search, agent.lexicon, context, self.any_sense)
        if not find_sets(self.search, context.others.data(), 1):
            return 0
        take_set(self.search, 0, entries)
        words.clear()
        for i in range(entries.size()):
            words.push_back(agent.lexicon.entries[entries[i]].word)
        return words.size()

    cdef int invent(self, Turn& turn, Agent* speaker) except -1 nogil:
        """Case 2: a new word for the part of the set that known words do not cover."""
        cdef vector[int64_t] covered, rest, meant = turn.meant
        cdef Entry* entry
        cdef int item
        offer_words(self.search, speaker.lexicon, self.seen, self.any_sense)
        self.entries.clear()
        for item in range(self.search.items):
            entry = &speaker.lexicon.entries[self.search.labels[item]]
            if includes(meant.begin(), meant.end(), entry.meaning.begin(), entry.meaning.end()):
                self.entries.push_back(self.search.labels[item])
        unite(speaker.lexicon, self.entries, covered)
        for i in range(meant.size()):
            if not binary_search(covered.begin(), covered.end(), meant[i]):
                rest.push_back(meant[i])
        turn.invented = turn.coined[0]
        turn.coined[0] += 1
        return suppose(speaker.lexicon, turn.invented, rest, turn.rules)

    cdef int reward(self, Turn& turn, Lexicon& lexicon, vector[int64_t]& used) except -1 nogil:
        cdef bint spent = False
        for i in range(used.size()):
            spent |= rescore(lexicon, used[i], WON, turn.rules)
            if turn.rules.inhibits:
                spent |= inhibit(lexicon, used[i], turn.rules)
        return drop_spent(lexicon) if spent else 0

    cdef int blame(self, Turn& turn, Lexicon& speakers, Lexicon& hearers) except -1 nogil:
        """A failure counts against what was said, and the hearer's senses that the topic belies."""
        cdef bint speaker_spent = False, hearer_spent = False
        cdef size_t i, place
        for i in range(turn.said.size()):
            speaker_spent |= rescore(speakers, self.entries[i], LOST, turn.rules)
            place = first_entry(hearers, turn.said[i])
            while is_entry(hearers, place, turn.said[i]):
                if not fits(hearers.entries[place], self.heard):
                    hearer_spent |= rescore(hearers, place, LOST, turn.rules)
                place += 1
        if speaker_spent:
            drop_spent(speakers)
        return drop_spent(hearers) if hearer_spent else 0

    cdef int adopt(self, Turn& turn, Lexicon& lexicon) except -1 nogil:
        """Tie the doubtful words to each smallest set that completes what the others say.

        A word is doubtful if none of its senses is true of the topic; failing that, the weakest
        is. Several doubtful words cannot be told apart, so each gets every feature singly.
        """
        cdef vector[int64_t] doubtful, trusted
        cdef size_t i, j, weakest = 0
        cdef int rank, best, width = self.heard.width
        cdef uint64_t* left = room(self.masks, 2 * width)
        # Sort the words into the doubtful and the trusted.
        for i in range(turn.said.size()):
            best = strongest_fitting(lexicon, turn.said[i], self.heard)
            if best == NONE:
                doubtful.push_back(turn.said[i])
                continue
            trusted.push_back(best)
            if lexicon.entries[best].score < lexicon.entries[trusted[weakest]].score:
                weakest = trusted.size() - 1
        if doubtful.empty():
            doubtful.push_back(lexicon.entries[trusted[weakest]].word)
            trusted.erase(trusted.begin() + weakest)
        # Find the objects that the trusted ones do not rule out.
        memcpy(left, self.heard.others.data(), 8 * width)
        for i in range(trusted.size()):
            select(self.heard, lexicon.entries[trusted[i]].meaning, left + width)
            intersect(left, left, left + width, width)
        # Suppose that the doubtful ones rule those out.
        self.spare.clear()
        for rank in range(find_sets(self.search, left, self.hypotheses)):
            take_set(self.search, rank, self.features)
            if doubtful.size() == 1:
                suppose(lexicon, doubtful[0], self.features, turn.rules)
            else:
                for j in range(self.features.size()):
                    include_feature(self.spare, self.features[j])
        for j in range(self.spare.size()):
            self.features.assign(1, self.spare[j])
            for i in range(doubtful.size()):
                suppose(lexicon, doubtful[i], self.features, turn.rules)

    cdef inline int grow_older(self, Agent* agent) except -1 nogil:
        """Every `forget` games, idle distinctions go, and with them the meanings that need them."""
        agent.age += 1
        if self.forget and agent.age % self.forget == 0:
            prune(agent.trees, self.channels, agent.age - self.forget)
            for i in range(agent.lexicon.entries.size()):
                if not can_sense(agent.trees, agent.lexicon.entries[i].meaning):
                    agent.lexicon.entries[i].score = 0
            drop_spent(agent.lexicon)

    def story(self):
        return {"expected": self.expected, "uncovered": self.uncovered}

    def distinctive_sets(self, int agent, vector[vector[double]] rows, int topic, int wanted):
        """The agent's smallest distinctive sets, best first. Nothing is learned."""
        cdef Percept percept
        cdef bint bounded
        percept.topic, self.search.bounded = topic, &bounded
        for place in range(rows.size()):
            percept.rows.push_back(rows[place].data())
        digitise(self.seen, percept)
        offer_features(self.search, self.agents.at(agent).trees, self.seen)
        sets = []
        for rank in range(find_sets(self.search, self.seen.others.data(), wanted)):
            take_set(self.search, rank, self.features)
            sets.append(self.features)
        return sets

    def state(self):
        cdef vector[int64_t] ages, splits, entries, features
        cdef Agent* agent
        cdef Entry* entry
        cdef int number, channel
        cdef int64_t cell
        for number in range(<int>self.agents.size()):
            agent = &self.agents[number]
            ages.push_back(number)
            ages.push_back(agent.age)
            for channel in range(self.channels):
                list_splits(agent.trees, channel, feature_of(channel, 0, 0), number, splits)
            for i in range(agent.lexicon.entries.size()):
                entry = &agent.lexicon.entries[i]
                for cell in (number, entry.word, entry.score, entry.uses, entry.successes):
                    entries.push_back(cell)
                entries.push_back(entry.meaning.size())
                for cell in entry.meaning:
                    features.push_back(number)
                    features.push_back(cell)
        return {
            "ages": matrix(ages, 2),
            "splits": matrix(splits, 5),
            "entries": matrix(entries, 6),
            "features": matrix(features, 2),
        }

    cdef restore_splits(self, vector[int64_t] cells):
        for start in range(0, cells.size(), 5):
            restore_split(self.agents.at(cells[start]).trees, self.channels, &cells[start])

    cdef restore_entries(self, vector[int64_t] cells, vector[int64_t] features):
        cdef size_t start, taken = 0
        cdef Entry entry
        for start in range(0, cells.size(), 6):
            row = &cells[start]
            agent = &self.agents.at(row[0])
            entry.word, entry.score, entry.lead = row[1], row[2], 0
            entry.uses, entry.successes = row[3], row[4]
            entry.meaning.clear()
            for _ in range(row[5]):
                if not is_feature(features.at(taken), self.channels, BITS):
                    raise ValueError("a meaning has a feature that no tree could have")
                entry.meaning.push_back(features[taken])
                taken += 1
            if entry.meaning.empty() or not can_sense(agent.trees, entry.meaning):
                raise ValueError("a meaning has a feature that its agent lacks")
            entry.head = entry.meaning[0]
            agent.lexicon.entries.push_back(entry)


cdef int restore_split(Trees& trees, int channels, const int64_t* row) except -1:
    cdef int node = NONE
    if is_feature(row[1], channels, BITS - 1):
        node = find_node(trees, row[1])
    if node == NONE:
        raise ValueError("a split has no place in its tree")
    split(trees, node)
    trees[node].needed = row[2]
    trees[trees[node].lower].uses, trees[trees[node].lower + 1].uses = row[3], row[4]
