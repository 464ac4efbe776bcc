"""Steels' kind of concept: discrimination trees, and words for sets of their features.

The source is Steels, "Constructing and Sharing Perceptual Distinctions", section 3.1. A set of the
topic's features is distinctive if no other object has them all. The speaker finds such a set (step
3) and words for it (step 4), which the hearer interprets (step 5). A game ends in a case:

1     an agent has no distinctive set, and grows a tree
2     the speaker has no word, and may coin one
3     the hearer does not know a word, and adopts it
4(a)  the hearer finds the topic, and the scores rise
4(b)  the hearer knows the words but does not find the topic

A feature is a range of one sensory channel, and the topic is the object that is talked about. An
entry, or sense, ties a word to a set of features, with a score. A word's form is its number. A
`Turn` is the game in progress, and an Outcome names its case (see engine.pxd). NONE is -1.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport binary_search, includes, sort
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
from lexcore._ext.trees.wording cimport Shortlist, best_word, offer_words, sift

cdef struct Agent:
    Trees trees  # Its concepts,
    Lexicon lexicon  # its words for them,
    int64_t age  # and the games that it has played.


@cython.final
cdef class TreeConcepts(Concepts):
    """All agents' trees and lexicons, and the steps of a game in which they take part."""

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
    cdef Shortlist shortlist  # Of the words that an agent might say.
    cdef Reading reading  # The hearer's reading of the words.
    cdef vector[int64_t] entries  # The speaker's entries for its words.
    cdef vector[int64_t] uncovered  # The features of that reading.
    cdef vector[int64_t] expected  # The hearer's own best set; only in a game that is told.
    cdef vector[int64_t] features  # Scratch, kept to save allocations: one set,
    cdef vector[int64_t] spare  # a second one,
    cdef vector[uint64_t] masks  # and two masks.

    def __init__(self, settings, state):
        """Build the agents from `GameSettings` and a `state`, which is a dict of stored tables."""
        self.channels = self.seen.channels = self.heard.channels = settings.channels
        for channel in state.get("nominal", ()):
            self.seen.nominal.resize(self.channels)
            self.seen.nominal[channel] = True
        self.heard.nominal = self.seen.nominal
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
        """Replace this agent by one with unsplit trees and no words."""
        cdef Lexicon no_words
        self.agents[agent].trees.clear()
        self.agents[agent].trees.resize(self.channels)
        self.agents[agent].lexicon = no_words
        self.agents[agent].age = 0

    cdef int perceive(self, Turn& turn) except -1 nogil:
        """Begin a game: turn the speaker's and the hearer's values into binary digits."""
        self.search.bounded = &turn.bounded
        self.uncovered.clear()
        self.expected.clear()
        digitise(self.seen, turn.seen)
        if turn.heard.topic == turn.seen.topic and turn.heard.rows == turn.seen.rows:
            frame(self.heard, turn.heard)
            self.heard.cells.assign(self.seen.cells.begin(), self.seen.cells.end())
        elif turn.heard.agent != NONE:
            digitise(self.heard, turn.heard)

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Find words for a distinctive set (steps 3 and 4), and return the Outcome so far.

        Without such words, the best distinctive set is left in `turn.meant`.
        """
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if turn.heard.agent != NONE and self.cover(speaker, self.seen, self.entries, turn.said):
            unite(speaker.lexicon, self.entries, turn.meant)
            prefetch(speaker.lexicon.entries[self.entries[0]].alike)
            return SUCCESS
        if not best_set(self.search, speaker.trees, self.seen, turn.meant):
            return NO_DISTINCTION
        return SUCCESS if turn.heard.agent == NONE else NO_WORD

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Let a speaker that failed with this `outcome` grow a tree or coin a word (cases 1, 2).

        A new word waits for a later game, so the outcome is returned as it was.
        """
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if outcome == NO_DISTINCTION:
            grow(speaker.trees, self.seen, self.max_depth, speaker.age, turn.random)
        elif happens(turn.random, self.invention):
            self.invent(turn, speaker)
        return outcome

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said the same words for the topic."""
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        if turn.telling:
            best_set(self.search, hearer.trees, self.heard, self.expected)
        if turn.said.empty() or not self.cover(hearer, self.heard, self.features, self.spare):
            return False
        return self.spare == turn.said

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the object that the hearer takes the words to mean, NONE or UNKNOWN."""
        cdef Agent* hearer = &self.agents[turn.heard.agent]
        cdef bint pointing = turn.rules.points_first and self.heard.topic != NONE
        uncover(self.reading, hearer.lexicon, words, self.heard, pointing)
        unite(hearer.lexicon, self.reading.entries, self.uncovered)
        turn.bounded |= self.reading.work > self.reading.limit
        return self.reading.referent

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """Let both agents learn from a game with this `outcome`, and return its final Outcome."""
        cdef Agent* speaker = &self.agents[turn.seen.agent]
        if not turn.rules.teaching:  # A teacher is frozen.
            use(speaker.trees, turn.meant, speaker.age)
        if turn.heard.topic != NONE:
            outcome = self.align(turn, speaker, &self.agents[turn.heard.agent], outcome)
        if turn.heard.agent != NONE:
            self.grow_older(&self.agents[turn.heard.agent])
        if not turn.rules.teaching:
            self.grow_older(speaker)
        return outcome

    cdef int align(self, Turn& turn, Agent* speaker, Agent* hearer, int outcome) except -1 nogil:
        """Change scores, senses and trees once the hearer knows the topic; return the Outcome."""
        cdef bint spoke = not turn.said.empty()
        cdef int depth
        if outcome == SUCCESS:  # Case 4(a).
            use(hearer.trees, self.uncovered, hearer.age)
            if not turn.rules.teaching:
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
        """Find the agent's fewest and best words that single out the topic, and return how many.

        Their places in its lexicon are put into `entries`, and their forms into `words`.
        """
        cdef int alone = NONE
        sift(self.shortlist, agent.lexicon, context)
        if not self.any_sense and <int64_t>self.shortlist.count <= self.search.limit:
            alone = best_word(self.shortlist, agent.lexicon, context)
        if alone != NONE:
            entries.clear()
            entries.push_back(alone)
        else:
            offer_words(self.search, self.shortlist, agent.lexicon, context, self.any_sense)
            if not find_sets(self.search, context.others.data(), 1):
                return 0
            take_set(self.search, 0, entries)
        words.clear()
        for i in range(entries.size()):
            words.push_back(form_of(agent.lexicon, entries[i]))
        return words.size()

    cdef int invent(self, Turn& turn, Agent* speaker) except -1 nogil:
        """Coin a word for the part of the set that known words do not cover (case 2)."""
        cdef vector[int64_t] covered, rest, meant = turn.meant
        cdef Entry* entry
        cdef int item
        sift(self.shortlist, speaker.lexicon, self.seen)
        offer_words(self.search, self.shortlist, speaker.lexicon, self.seen, self.any_sense)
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
        """Raise the scores of the entries `used` in a success, and perhaps lower their rivals'."""
        for i in range(used.size()):
            rescore(lexicon, used[i], WON, turn.rules)
            if turn.rules.inhibits:
                inhibit(lexicon, used[i], turn.rules)
        return drop_spent(lexicon)

    cdef int blame(self, Turn& turn, Lexicon& speakers, Lexicon& hearers) except -1 nogil:
        """After a failure, weaken what was said, and the hearer's senses that miss the topic."""
        cdef int place
        for i in range(turn.said.size()):
            if not turn.rules.teaching:
                rescore(speakers, self.entries[i], LOST, turn.rules)
            word = find_word(hearers, turn.said[i])
            if word:
                for place in word.senses:
                    if not fits(hearers.entries[place], self.heard):
                        rescore(hearers, place, LOST, turn.rules)
        drop_spent(speakers)
        return drop_spent(hearers)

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
            best = strongest_fitting(lexicon, find_word(lexicon, turn.said[i]), self.heard)
            if best == NONE:
                doubtful.push_back(turn.said[i])
                continue
            trusted.push_back(best)
            if lexicon.entries[best].score < lexicon.entries[trusted[weakest]].score:
                weakest = trusted.size() - 1
        if doubtful.empty():
            doubtful.push_back(form_of(lexicon, trusted[weakest]))
            trusted.erase(trusted.begin() + weakest)
        # Find the objects that the trusted ones do not rule out.
        memcpy(left, self.heard.others.data(), 8 * width)
        for i in range(trusted.size()):
            select(self.heard, lexicon.entries[trusted[i]], left + width)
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
        """Count a game for the agent. Every `forget` games, idle splits and their meanings go."""
        agent.age += 1
        if self.forget and agent.age % self.forget == 0:
            prune(agent.trees, self.channels, agent.age - self.forget)
            for i in range(agent.lexicon.entries.size()):
                entry = &agent.lexicon.entries[i]
                if entry.owner != NONE and not can_sense(agent.trees, entry.meaning):
                    drop(agent.lexicon, i)

    def story(self):
        """For a game that is told, the hearer's own best set, and the features that it read."""
        return {"expected": self.expected, "uncovered": self.uncovered}

    def distinctive_sets(self, int agent, vector[vector[double]] rows, int topic, int wanted):
        """Return up to `wanted` of an agent's smallest distinctive sets, with the best first.

        `rows` are the objects' values, as (objects, channels), and `topic` is an index into them.
        Each set is a list of features' numbers. Nothing is learned.
        """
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
        """All trees and lexicons, as the tables that lexcore.games.concepts.trees describes."""
        cdef vector[int64_t] ages, entries, features
        cdef int number
        for number in range(<int>self.agents.size()):
            ages.push_back(number)
            ages.push_back(self.agents[number].age)
            list_entries(self.agents[number].lexicon, number, entries, features)
        return {
            "ages": matrix(ages, 2),
            "splits": self.splits(),
            "entries": matrix(entries, 6),
            "features": matrix(features, 2),
        }

    def outline(self):
        """The tables that a census needs: the splits, and each entry's agent and word."""
        cdef vector[int64_t] words
        for number in range(self.agents.size()):
            for owner in range(self.agents[number].lexicon.words.size()):
                word = &self.agents[number].lexicon.words[owner]
                words.push_back(number)
                words.push_back(word.form)
                words.push_back(word.senses.size())
        rows = matrix(words, 3)
        return {"splits": self.splits(), "entries": rows[:, :2].repeat(rows[:, 2], axis=0)}

    cdef splits(self):
        """The table of all splits: agent, feature, age when last needed, uses of each half."""
        cdef vector[int64_t] rows
        cdef int agent, channel
        for agent in range(<int>self.agents.size()):
            for channel in range(self.channels):
                root = feature_of(channel, 0, 0)
                list_splits(self.agents[agent].trees, channel, root, agent, rows)
        return matrix(rows, 5)

    cdef restore_splits(self, vector[int64_t] cells):
        """Grow the trees from the flattened table that `splits` gave."""
        for start in range(0, cells.size(), 5):
            restore_split(self.agents.at(cells[start]).trees, self.channels, &cells[start])

    cdef restore_entries(self, vector[int64_t] cells, vector[int64_t] features):
        """Fill the lexicons from the flattened table of entries, and their `features` in turn."""
        cdef size_t start, taken = 0
        cdef vector[int64_t] meaning
        cdef int place
        for start in range(0, cells.size(), 6):
            row = &cells[start]
            agent = &self.agents.at(row[0])
            meaning.clear()
            for _ in range(row[5]):
                if not is_feature(features.at(taken), self.channels, BITS):
                    raise ValueError("a meaning has a feature that no tree could have")
                meaning.push_back(features[taken])
                taken += 1
            if meaning.empty() or not can_sense(agent.trees, meaning):
                raise ValueError("a meaning has a feature that its agent lacks")
            place = enter(agent.lexicon, row[1], meaning, row[2])
            entry = &agent.lexicon.entries[place]
            entry.uses, entry.successes = row[3], row[4]


cdef int list_entries(
    Lexicon& lexicon, int agent, vector[int64_t]& entries, vector[int64_t]& features
) except -1:
    """Append an agent's lexicon to the flat tables `entries` and `features`, by word and age."""
    cdef Listing words
    cdef int place
    cdef int64_t cell
    for owner in range(lexicon.words.size()):
        words.push_back(Listed(lexicon.words[owner].form, owner))
    sort(words.begin(), words.end())
    for i in range(words.size()):
        for place in lexicon.words[words[i].second].senses:
            entry = &lexicon.entries[place]
            for cell in (agent, words[i].first, entry.score, entry.uses, entry.successes):
                entries.push_back(cell)
            entries.push_back(entry.meaning.size())
            for j in range(entry.meaning.size()):
                features.push_back(agent)
                features.push_back(entry.meaning[j] if j else entry.head)


cdef int restore_split(Trees& trees, int channels, const int64_t* row) except -1:
    """Make the split in a stored `row`: agent, feature, age when needed, uses of each half."""
    cdef int node = NONE
    if is_feature(row[1], channels, BITS - 1):
        node = find_node(trees, row[1])
    if node == NONE:
        raise ValueError("a split has no place in its tree")
    split(trees, node)
    trees[node].needed = row[2]
    trees[trees[node].lower].uses, trees[trees[node].lower + 1].uses = row[3], row[4]
