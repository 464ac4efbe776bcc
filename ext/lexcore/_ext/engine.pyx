"""The game loop. engine.pxd explains the parts."""

from libc.string cimport memcpy

from lexcore._ext.rules cimport rulebook

import numpy as np


cdef class Society:
    def __init__(self, settings, state):
        self.turnover, self.object_turnover = settings.turnover, settings.object_turnover
        self.random, links = state["random"][0], state["links"]
        agents, self.games, self.coined, self.utterances, self.next_referent = state["counters"]
        self.referents = cells_of(state["referents"])
        self.rules, self.network.agents = rulebook(settings, len(links)), agents
        self.outcomes.resize(len(Outcome))
        if len(links):
            self.network.talkers, starts = np.unique(links[:, 0], return_index=True)
            self.network.listeners = links[:, 1].tolist()
            self.network.starts = [*starts.tolist(), len(links)]

    def play(self, int64_t games, int64_t stride):
        """Games whose number is a multiple of `stride` get a record."""
        cdef int64_t _, wait = stride - self.games % stride
        with nogil:
            for _ in range(games):
                wait = (wait or stride) - 1
                self.now.outcome = self.game(not wait)
                self.outcomes[self.now.outcome] += 1
                self.games += 1
                if not wait:
                    self.now.game = self.games
                    self.records.push_back(self.now)

    cdef int game(self, bint measured) except -1 nogil:
        """Play one game, and return its Outcome. If it is `measured`, fill in `now`."""
        raise NotImplementedError

    cdef int new_object(self) noexcept nogil:
        """Give a random object's place to a newcomer."""
        cdef int place = below(&self.random, self.referents.size())
        self.referents[place] = self.next_referent
        self.next_referent += 1
        return place

    def take_log(self):
        """(games of each outcome, games that reached the bound, records) since the last call."""
        records = table(self.records.data(), self.records.size(), sizeof(Record) // 8, np.int64)
        log = matrix(self.outcomes, 1)[:, 0], self.bounded_games, records
        self.outcomes.assign(self.outcomes.size(), 0)
        self.bounded_games = 0
        self.records.clear()
        return log

    def state(self):
        counts = [self.network.agents, self.games, self.coined, self.utterances, self.next_referent]
        return {
            "random": np.array([self.random], np.uint64),
            "counters": np.array(counts, np.int64),
            "referents": matrix(self.referents, 1)[:, 0],
        }


cdef class Concepts:
    """All agents' concepts and words, of one kind. A kind overrides every method, and adds

    state()    its tables, which its constructor takes back;
    story()    what it can tell of the last game, beside the meaning and the words.
    """

    cdef int be_born(self, int agent) except -1 nogil:
        """Make the agent a newborn."""

    cdef int perceive(self, Turn& turn) except -1 nogil:
        """Take in the two percepts."""

    cdef int speak(self, Turn& turn) except -1 nogil:
        """Fill in `meant` and `said`. Returns SUCCESS, NO_DISTINCTION or NO_WORD."""

    cdef int improvise(self, Turn& turn, int outcome) except -1 nogil:
        """Mend the speaker's failure. Returns it, or SUCCESS if there now are words in `said`."""

    cdef int agrees(self, Turn& turn) except -1 nogil:
        """Whether the hearer would have said the same. Asked in measured games."""

    cdef int interpret(self, Turn& turn, vector[int64_t]& words) except -3 nogil:
        """The place of the hearer's object that the words pick out, NONE or UNKNOWN.

        Only if the rules say `points_first` may this look at the topic.
        """

    cdef int learn(self, Turn& turn, int outcome) except -1 nogil:
        """What both agents take from the game. Returns the Outcome, which it may make finer."""


cdef object table(const void* rows, size_t count, size_t columns, dtype):
    """A copy of `count` rows, as a matrix."""
    result = np.empty((count, columns), dtype)
    cdef unsigned char[:, ::1] cells = result.view(np.uint8)
    if count:
        memcpy(&cells[0, 0], rows, result.nbytes)
    return result


cdef object matrix(vector[int64_t]& cells, size_t columns):
    return table(cells.data(), cells.size() // columns, columns, np.int64)


cdef vector[int64_t] cells_of(array) except *:
    """A copy of a table, row after row. It spares other modules the bulk of memoryviews."""
    cdef const int64_t[::1] flat = array.ravel()
    cdef vector[int64_t] cells = vector[int64_t](flat.shape[0])
    if flat.shape[0]:
        memcpy(cells.data(), &flat[0], 8 * flat.shape[0])
    return cells
