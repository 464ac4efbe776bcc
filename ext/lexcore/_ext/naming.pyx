"""The naming game: agents share the topic, and need only agree on its name."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from lexcore._ext.engine cimport NO_WORD, RECENT, SUCCESS, UNKNOWN_WORD, Society, cells_of
from lexcore._ext.rng cimport below, happens
from lexcore._ext.rules cimport FULL_SCORE, LOST, NONE, OUTDONE, WON, Event

import numpy as np

cdef enum:
    COMMITTED = FULL_SCORE + 1  # The score of a committed agent's one name, which never changes.
    MARKS = 4
    ROOM = 16  # Names for which an inventory first has room,
    SMALL = 1 << 16  # among no more inventories than this.
    SHELF = 1 << 12  # Names that are allocated at once.

cdef struct Name:
    int64_t word  # Its number, in the order of coining.
    int64_t score  # Up to FULL_SCORE. It stays at a half where words have no scores.

cdef struct Inventory:
    Name* names  # On one of the game's shelves, since a block of its own would be slow to come by.
    int count
    int room
    uint64_t marks[MARKS]  # Bit word % (64 × MARKS) is set for each name, and maybe for former ones.


cdef inline void mark(Inventory& held, uint64_t word) noexcept nogil:
    held.marks[word // 64 % MARKS] |= 1ULL << word % 64


cdef inline void unmark(Inventory& held) noexcept nogil:
    for block in range(MARKS):
        held.marks[block] = 0


cdef inline int find_name(Inventory& held, uint64_t word) noexcept nogil:
    """Until consensus is near, most words are new to the hearer, and the marks say so at once."""
    cdef int i, found = NONE
    if held.marks[word // 64 % MARKS] >> word % 64 & 1:
        for i in range(held.count):
            found = i if held.names[i].word == <int64_t>word else found
    return found


cdef inline bint is_committed(Inventory& held) noexcept nogil:
    return held.count > 0 and held.names[0].score == COMMITTED


cdef inline int best_name(Inventory& held) noexcept nogil:
    cdef int i, best = 0
    for i in range(1, held.count):
        if held.names[i].score > held.names[best].score:
            best = i
    return best


@cython.final
cdef class Naming(Society):
    cdef vector[Inventory] inventories  # Objects × agents.
    cdef vector[vector[Name]] shelves  # Their names. Outgrown room stays unused: at most half.
    cdef size_t free  # Places left on the last shelf.
    cdef int64_t recent[RECENT]  # A ring of the last words said.
    cdef int64_t total  # Names held, summed over the population.
    cdef int64_t peak  # The highest total so far.
    cdef int64_t invented  # The word that was coined in the last game, or NONE.
    cdef int64_t converged  # The game after which all first agreed, or NONE.
    cdef bint minority  # Whether some agents may be committed.
    cdef size_t dissenter  # The inventory that last showed that there is no consensus.

    def __init__(self, settings, state):
        cdef vector[int64_t] cells = cells_of(state["names"])
        super().__init__(settings, state)
        self.recent = state["recent"].tolist()
        self.peak, self.converged = state["milestones"]
        self.minority = settings.committed is not None
        self.inventories.resize(self.referents.size() * self.network.agents)
        for row in range(0, cells.size(), 4):
            held = &self.inventories.at(cells[row + 3] * self.network.agents + cells[row])
            self.learn(held, cells[row + 1])
            held.names[held.count - 1].score = cells[row + 2]

    cdef int game(self, bint measured) except -1 nogil:
        cdef int outcome, topic = 0
        if (self.turnover > 0 or self.object_turnover > 0) and not self.frozen:
            self.turn_over()
        self.meet()
        if self.referents.size() > 1:
            topic = self.choose_topic(NULL, self.referents.size(), 0)
        if self.frozen:
            return self.rehearse(topic, measured)
        outcome = self.talk(topic, measured)
        self.peak = max(self.peak, self.total)
        if self.converged == NONE and self.total == <int64_t>self.inventories.size():
            if self.unanimous():
                self.converged = self.games + 1
        return outcome

    cdef inline Inventory* inventory(self, size_t topic, size_t agent) noexcept nogil:
        return &self.inventories[topic * self.network.agents + agent]

    cdef inline int talk(self, int topic, bint measured) except -1 nogil:
        cdef Inventory* speaker = self.inventory(topic, self.now.speaker)
        cdef Inventory* hearer = self.inventory(topic, self.now.hearer)
        self.invented = NONE
        if not speaker.count:
            self.invented = self.coined
            self.coined += 1
            self.learn(speaker, self.invented)
        cdef int said = self.say(speaker[0], hearer[0], topic, measured)
        cdef int64_t word = speaker.names[said].word
        cdef int known = find_name(hearer[0], word)
        if known == NONE:
            if not (self.minority and is_committed(hearer[0])):
                self.learn(hearer, word)
            if self.rules.rescore:
                self.rescore(speaker[0], said, LOST)
            return UNKNOWN_WORD
        self.align(speaker[0], said)
        self.align(hearer[0], known)
        return SUCCESS

    cdef int rehearse(self, int topic, bint measured) noexcept nogil:
        """A game in which nothing is coined or learned."""
        cdef Inventory* speaker = self.inventory(topic, self.now.speaker)
        cdef Inventory* hearer = self.inventory(topic, self.now.hearer)
        if not speaker.count:
            self.probe(speaker[0], topic, NONE)
            return NO_WORD
        cdef int said = self.say(speaker[0], hearer[0], topic, measured)
        return UNKNOWN_WORD if find_name(hearer[0], speaker.names[said].word) == NONE else SUCCESS

    cdef inline int say(
        self, Inventory& speaker, Inventory& hearer, int topic, bint measured
    ) noexcept nogil:
        """Returns the place of the speaker's name."""
        cdef int said = (
            best_name(speaker) if self.rules.rescore else below(&self.random, speaker.count)
        )
        if measured:
            self.probe(hearer, topic, speaker.names[said].word)
        self.recent[<uint64_t>self.utterances % RECENT] = speaker.names[said].word
        self.utterances += 1
        return said

    cdef inline int learn(self, Inventory* held, int64_t word) except -1 nogil:
        if held.count == held.room:
            self.enlarge(held)
        held.names[held.count] = Name(word, FULL_SCORE // 2)
        held.count += 1
        mark(held[0], word)
        self.total += 1

    cdef int enlarge(self, Inventory* held) except -1 nogil:
        cdef size_t least = ROOM if self.inventories.size() <= SMALL else 1
        cdef size_t room = max(<size_t>2 * held.room, least)
        if self.free < room:
            self.free = max(room, <size_t>SHELF)
            self.shelves.resize(self.shelves.size() + 1)
            self.shelves.back().resize(self.free)
        self.free -= room
        cdef Name* names = self.shelves.back().data() + self.free
        for i in range(held.count):
            names[i] = held.names[i]
        held.names, held.room = names, room

    cdef inline int align(self, Inventory& held, int winner) except -1 nogil:
        """Without scores, a success leaves only the name that was used."""
        if self.rules.rescore:
            return self.rescore(held, winner, WON)
        self.total -= held.count - 1
        held.names[0] = held.names[winner]
        held.count = 1
        unmark(held)
        mark(held, held.names[0].word)

    cdef int rescore(self, Inventory& held, size_t used, Event event) except -1 nogil:
        """Move the scores by the rules, and drop the names that are spent. Uses are not counted."""
        cdef size_t i, kept = 0, count = held.count
        cdef bint rivals = event == WON and self.rules.inhibits
        cdef Name name
        if is_committed(held):
            return 0
        for i in range(count):
            name = held.names[i]
            if rivals or i == used:
                happened = event if i == used else OUTDONE
                name.score = self.rules.rescore(happened, name.score, 0, 0, &self.rules)
            held.names[kept] = name
            kept += name.score > 0
        self.total -= count - kept
        held.count = kept

    cdef void probe(self, Inventory& hearer, int topic, int64_t word) noexcept nogil:
        cdef int own
        self.now.referent = self.now.meaning = self.referents[topic]
        self.now.pointed = self.now.guessed = NONE
        self.now.expression, self.now.length = word, word != NONE
        self.now.chance = self.now.coherent = False
        if hearer.count > 0:
            own = best_name(hearer) if self.rules.rescore else self.aside(2, hearer.count)
            self.now.coherent = hearer.names[own].word == word
            self.now.chance = find_name(hearer, self.recent[self.recalled()]) != NONE

    cdef void turn_over(self) noexcept nogil:
        cdef int agent, topic
        if happens(&self.random, self.object_turnover):
            topic = self.new_object()
            for agent in range(self.network.agents):
                self.wipe(self.inventory(topic, agent))
        if happens(&self.random, self.turnover):
            agent = below(&self.random, self.network.agents)
            for topic in range(<int>self.referents.size()):
                self.wipe(self.inventory(topic, agent))

    cdef inline void wipe(self, Inventory* held) noexcept nogil:
        if not is_committed(held[0]):
            self.total -= held.count
            held.count = 0
            unmark(held[0])

    cdef void gauge(self, double* readings) noexcept nogil:
        """The names held, and the share of the other agents who hold only the committed name."""
        cdef int64_t word, others = 0, converts = 0
        cdef Inventory* held
        for topic in range(self.referents.size() if self.minority else 0):
            word = NONE
            for agent in range(self.network.agents):
                if is_committed(self.inventory(topic, agent)[0]):
                    word = self.inventory(topic, agent).names[0].word
                    break
            for agent in range(self.network.agents):
                held = self.inventory(topic, agent)
                if not is_committed(held[0]):
                    others += 1
                    converts += held.count == 1 and held.names[0].word == word
        readings[0], readings[1] = self.total, converts / <double>max(others, 1)

    def freeze(self):
        super().freeze()
        self.thawed["recent"] = self.recent

    def thaw(self):
        super().thaw()
        self.recent = self.thawed["recent"]

    cdef bint unanimous(self) noexcept nogil:
        """Whether all have the same one name for each object. Starts where it last failed."""
        cdef Inventory* held
        cdef Inventory* first
        for _ in range(self.inventories.size()):
            held = &self.inventories[self.dissenter]
            first = self.inventory(self.dissenter // self.network.agents, 0)
            if held.count != 1 or not first.count:
                return False
            if held.names[0].word != first.names[0].word:
                return False
            self.dissenter = (self.dissenter + 1) % self.inventories.size()
        return True

    def story(self):
        topic, word = self.now.referent, self.now.expression
        told = {"context": [topic], "topic": topic, "pointed": topic, "guess": NONE}
        return told | {"words": [word], "invented": self.invented}

    def state(self):
        rows = np.empty((self.total, 4), np.int64)
        cdef int64_t* row = <int64_t*><size_t>rows.ctypes.data
        cdef int agent, topic
        for agent in range(self.network.agents):
            for topic in range(<int>self.referents.size()):
                held = self.inventory(topic, agent)
                for i in range(held.count):
                    name = &held.names[i]
                    row[0], row[1], row[2], row[3] = agent, name.word, name.score, topic
                    row += 4
        return super().state() | {
            "names": rows,
            "milestones": np.array([self.peak, self.converged], np.int64),
            "recent": np.array(self.recent, np.int64),
        }
