"""The naming game: agents share the topic, and need only agree on its name.

A speaker says one of its names for the topic, and coins one if it has none. A hearer that lacks
the name adopts it. Otherwise the game succeeds, and both drop their other names (the minimal
game) or move their scores by the rules.

The `topic` is the object's row in the world, and a word is a name's number. An inventory, often
called `held`, is one agent's names for one object (see inventory.pxd). Scores are in millionths. A
committed agent never changes its one name. A game is measured if it gets a record, and frozen if
nobody learns from it. An Outcome says how a game ended, and NONE is -1.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport wide
from lexcore._ext.engine cimport NO_WORD, RECENT, SUCCESS, UNKNOWN_WORD, Society, cells_of
from lexcore._ext.inventory cimport (
    BLOCK, SIZES, Inventory, Word, best_place, blank, knows, prefetch, prefetch_names,
    room, scores
)
from lexcore._ext.rng cimport below, draw, happens, scaled, skipped
from lexcore._ext.rules cimport FULL_SCORE, LOST, NONE, OUTDONE, WON, Event, Network, any_two

import numpy as np

from lexcore.errors import LexcoreError

cdef enum:
    NEW_SCORE = FULL_SCORE // 2  # Of a name just learned, and of all names in the minimal game.
    COMMITTED = FULL_SCORE + 1  # What the state gives as the score of a committed agent's name.
    KEPT_SIZE = 1  # Two blocks. A larger inventory gives its room back when it is emptied.
    LONGEST_SHELF = 1 << 24  # Words. Up to this, each new shelf doubles the store.
    BATCH = 512  # Games that are drawn at once.
    NEAR_NAMES = 1 << 19  # More names than this outgrow the processor's nearer caches,
    AHEAD = 8  # so they are fetched this many games before they are needed.

cdef struct Batch:  # The draws for some minimal games.
    uint32_t speakers[BATCH]  # Places among the inventories.
    uint32_t hearers[BATCH]
    uint64_t picks[BATCH]  # The draw that picks one of the speaker's names.


cdef wide draw_any_two(Batch* batch, int games, Network* network, uint64_t random) noexcept nogil:
    """Fill a `batch` with the draws of so many `games`, where all meet and there is one object.

    `random` is the generator's state before the first game. Each game takes three draws, and skips
    ahead to them, so that the loop can be vectorised.
    """
    cdef int64_t pair[2]
    cdef uint64_t state
    cdef int game
    for game in range(games):
        state = skipped(random, 3 * game)
        any_two(pair, network, &state)
        batch.speakers[game], batch.hearers[game] = pair[0], pair[1]
        batch.picks[game] = draw(&state)


@cython.final
cdef class Store:
    """A memory pool for inventories, in sizes that double. Room that is given back is used again.

    It is cut from NumPy arrays, called shelves, since NumPy asks the system for huge pages.
    """

    cdef bint scored  # Whether each name needs room for a score too.
    cdef list shelves  # The arrays.
    cdef Word* unused  # The start of what is left of the last shelf,
    cdef size_t left  # and how many words fit there.
    cdef size_t shelved  # How many words fit on all shelves.
    cdef vector[vector[Word*]] spare  # For each size, the room that was given back.

    def __init__(self, size_t inventories, bint scored):
        """Allocate the smallest room for so many `inventories`, with scores if they are `scored`.
        """
        self.scored, self.shelves = scored, []
        self.spare.resize(SIZES)
        self.add_shelf(inventories * BLOCK << scored)

    cdef int add_shelf(self, size_t words) except -1:
        """Allocate an array for so many `words`, from which the next room is cut."""
        cdef size_t line = BLOCK * sizeof(Word)
        shelf = np.empty(words + BLOCK, np.uint32)
        self.shelves.append(shelf)
        cdef size_t address = shelf.__array_interface__["data"][0]
        self.unused, self.left = <Word*>((address + line - 1) // line * line), words
        self.shelved += words

    cdef Word* take(self, int size) except NULL nogil:
        """Return room for BLOCK << `size` names, and any scores. It begins on a cache line."""
        cdef size_t words = <size_t>BLOCK << size << self.scored
        cdef Word* taken
        if not self.spare[size].empty():
            taken = self.spare[size].back()
            self.spare[size].pop_back()
            return taken
        if self.left < words:
            with gil:
                self.add_shelf(max(words, min(self.shelved, <size_t>LONGEST_SHELF)))
        self.left -= words
        self.unused += words
        return self.unused - words

    cdef int resize(self, Inventory* held, int size) except -1 nogil:
        """Move an inventory into room for BLOCK << `size` names, which must be enough for it."""
        cdef Inventory former = held[0]
        held.words, held.size = self.take(size), size
        memcpy(held.words, former.words, held.count * sizeof(Word))
        blank(held.words + held.count, room(held) - held.count)
        if self.scored:
            memcpy(scores(held), scores(&former), held.count * sizeof(int32_t))
        self.spare[former.size].push_back(former.words)


@cython.final
cdef class Naming(Society):
    """The engine of the naming game, with every agent's names for every object."""
    cdef vector[Inventory] inventories  # Objects × agents.
    cdef Store store  # Their names.
    cdef bint scored  # Whether names have scores, which they lack in the minimal game.
    cdef int64_t recent[RECENT]  # A ring of the last words said.
    cdef int64_t total  # Names held, summed over the population.
    cdef int64_t peak  # The highest total so far.
    cdef int64_t invented  # The word that was coined in the last game, or NONE.
    cdef int64_t converged  # The game after which all first agreed, or NONE.
    cdef bint minority  # Whether some agents may be committed.
    cdef size_t dissenter  # The inventory that last showed that there is no consensus.

    def __init__(self, settings, state):
        """Build the agents from `GameSettings` and a `state`, which is a dict of stored arrays."""
        super().__init__(settings, state)
        self.recent = state["recent"].tolist()
        self.peak, self.converged = state["milestones"].tolist()
        self.minority = settings.committed is not None
        self.scored = self.rules.rescore != NULL
        self.inventories.resize(self.referents.size() * self.network.agents)
        self.store = Store(self.inventories.size(), self.scored)
        for place in range(self.inventories.size()):
            self.inventories[place].words = self.store.take(0)
            blank(self.inventories[place].words, BLOCK)
        self.load(cells_of(state["names"]))

    cdef int load(self, vector[int64_t] cells) except -1:
        """Fill the inventories from rows of (agent, word, score, object)."""
        cdef int64_t agent, word, score, topic
        for row in range(0, cells.size(), 4):
            agent, word, score, topic = cells[row], cells[row + 1], cells[row + 2], cells[row + 3]
            if not 0 <= word < min(self.coined, <int64_t>UINT32_MAX):
                raise ValueError("a name was never coined")
            held = &self.inventories.at(topic * self.network.agents + agent)
            self.learn(held, word)
            held.committed = score == COMMITTED
            if self.scored:
                scores(held)[held.count - 1] = score

    cdef int game(self, bint measured) except -1 nogil:
        """Play one game, and return its Outcome. If it is `measured`, fill in its record, `now`."""
        if (self.turnover > 0 or self.object_turnover > 0) and not self.frozen:
            self.turn_over()
        cdef int topic = self.choose()
        cdef Inventory* speaker = self.inventory(topic, self.now.speaker)
        cdef Inventory* hearer = self.inventory(topic, self.now.hearer)

        # The speaker says a name. A teacher, like anyone in a frozen game, does not change.
        self.invented = NONE
        if not speaker.count:
            if self.frozen or self.rules.teaching:
                self.probe(speaker, topic, NONE)
                return NO_WORD
            self.coin(speaker)
        cdef int place = best_place(speaker) if self.scored else below(&self.random, speaker.count)
        cdef Word word = speaker.words[place]
        if measured:
            self.probe(hearer, topic, word)
        self.remember(word)

        # Both learn from whether the hearer knows it.
        cdef bint known = knows(hearer, word)
        if not self.frozen:
            if not self.rules.teaching:
                self.align(speaker, word, WON if known else LOST)
            if known:
                self.align(hearer, word, WON)
            elif not hearer.committed:
                self.learn(hearer, word)
            self.note_milestones()
        return SUCCESS if known else UNKNOWN_WORD

    cdef int play_unmeasured(self, int64_t games) except -1 nogil:
        """Play and count so many `games` without records. Plain minimal ones go in batches."""
        cdef bint turnover = self.turnover > 0 or self.object_turnover > 0
        cdef bint own_rules = self.rules.own_meet != NULL or self.rules.own_topic != NULL
        cdef int64_t end = self.games + games
        if self.scored or self.frozen or self.rules.teaching or turnover or own_rules:
            return Society.play_unmeasured(self, games)
        while self.games < end:
            self.play_batch(min(end - self.games, <int64_t>BATCH))

    cdef int play_batch(self, int games) except -1 nogil:
        """Play so many minimal `games`, at most BATCH, just as `game` would play them.

        None of their draws depends on what the agents know. So all are drawn first, and each
        game's names are fetched from memory while the games before it are played.
        """
        cdef Batch batch
        cdef Inventory* inventories = self.inventories.data()
        cdef Inventory* speaker
        cdef Inventory* hearer
        cdef int game, successes = 0
        cdef bint far = self.total > NEAR_NAMES
        cdef Word word
        self.draw_batch(&batch, games)
        for game in range(games):
            if far and game + 2 * AHEAD < games:
                prefetch(&inventories[batch.speakers[game + 2 * AHEAD]])
                prefetch(&inventories[batch.hearers[game + 2 * AHEAD]])
                speaker = &inventories[batch.speakers[game + AHEAD]]
                prefetch(&speaker.words[scaled(batch.picks[game + AHEAD], speaker.count)])
                prefetch_names(&inventories[batch.hearers[game + AHEAD]])
            speaker, hearer = &inventories[batch.speakers[game]], &inventories[batch.hearers[game]]
            if not speaker.count:
                self.coin(speaker)
            word = speaker.words[scaled(batch.picks[game], speaker.count)]
            self.remember(word)
            if knows(hearer, word):
                successes += 1
                self.keep_only(speaker, word)
                self.keep_only(hearer, word)
            elif not hearer.committed:
                self.learn(hearer, word)
            self.note_milestones()
            self.games += 1
        self.tally(SUCCESS, successes)
        self.tally(UNKNOWN_WORD, games - successes)

    cdef int draw_batch(self, Batch* batch, int games) except -1 nogil:
        """Fill a `batch` with the two inventories and the draw of a name for so many `games`."""
        cdef int game, first
        if self.all_meet() and self.referents.size() == 1:
            draw_any_two(batch, games, &self.network, self.random)
            self.random = skipped(self.random, 3 * games)
            return 0
        for game in range(games):
            first = self.choose() * self.network.agents
            batch.speakers[game] = first + self.now.speaker
            batch.hearers[game] = first + self.now.hearer
            batch.picks[game] = draw(&self.random)

    cdef inline bint all_meet(self) noexcept nogil:
        """Whether there is neither a network nor a division into groups."""
        return self.network.talkers.empty() and self.network.members.empty()

    cdef inline int choose(self) except -1 nogil:
        """Draw the speaker and the hearer, and return the topic."""
        self.meet()
        if self.referents.size() == 1:
            return 0
        return self.choose_topic(NULL, self.referents.size(), 0)

    cdef inline Inventory* inventory(self, size_t topic, size_t agent) noexcept nogil:
        """Return the names that this `agent` holds for the object `topic`."""
        return &self.inventories[topic * self.network.agents + agent]

    cdef inline void note_milestones(self) noexcept nogil:
        """After a game, update the peak number of names, and note the first consensus."""
        self.peak = max(self.peak, self.total)
        if self.total == <int64_t>self.inventories.size() and self.converged == NONE:
            if self.unanimous():
                self.converged = self.games + 1

    cdef int coin(self, Inventory* speaker) except -1 nogil:
        """Give the `speaker`'s inventory a name that nobody has had before."""
        if self.coined >= UINT32_MAX:
            with gil:
                raise LexcoreError(f"the naming game can coin at most {self.coined:,} names")
        self.invented = self.coined
        self.coined += 1
        self.learn(speaker, self.invented)

    cdef inline void remember(self, Word word) noexcept nogil:
        """Add a `word` to the recent utterances, from which the chance level is drawn."""
        self.recent[<uint64_t>self.utterances % RECENT] = word
        self.utterances += 1

    cdef inline int learn(self, Inventory* held, Word word) except -1 nogil:
        """Add a `word` to an inventory that lacks it, with the score of a new name."""
        if held.count == room(held):
            self.store.resize(held, held.size + 1)
        held.words[held.count] = word
        if self.scored:
            scores(held)[held.count] = NEW_SCORE
        held.count += 1
        self.total += 1

    cdef inline int align(self, Inventory* held, Word word, Event event) except -1 nogil:
        """Update an inventory after a game in which its `word` has WON or LOST.

        The rules move the scores. Without scores, a win leaves only that word, and a loss does
        nothing.
        """
        if self.scored:
            self.rescore(held, word, event)
        elif event == WON:
            self.keep_only(held, word)

    cdef inline int keep_only(self, Inventory* held, Word word) except -1 nogil:
        """Make this `word` the only name in the inventory."""
        self.empty(held)
        held.words[0], held.count = word, 1
        self.total += 1

    cdef inline int empty(self, Inventory* held) except -1 nogil:
        """Remove all names from the inventory, and give back its room if that is large."""
        self.total -= held.count
        held.count = 0
        if held.size > KEPT_SIZE:
            self.store.resize(held, KEPT_SIZE)
        else:  # The first block and the last, which spares a branch.
            blank(held.words, BLOCK)
            blank(held.words + room(held) - BLOCK, BLOCK)

    cdef int rescore(self, Inventory* held, Word used, Event event) except -1 nogil:
        """Move the score of the name `used` after this `event`, and drop names that fall to 0.

        After a win, the other names may lose score too. A committed agent does not change.
        """
        cdef int32_t* score = scores(held)
        cdef bint rivals = event == WON and self.rules.inhibits
        cdef int place, kept = 0
        cdef int32_t new
        if held.committed:
            return 0
        for place in range(held.count):
            word, new = held.words[place], score[place]
            if rivals or word == used:
                happened = event if word == used else OUTDONE
                new = self.rules.rescore(happened, new, 0, 0, &self.rules)
            held.words[kept], score[kept] = word, new
            kept += new > 0
        blank(held.words + kept, held.count - kept)
        self.total -= held.count - kept
        held.count = kept

    cdef void probe(self, Inventory* hearer, int topic, int64_t word) noexcept nogil:
        """Fill in the record of a measured game about `topic`, in which `word`, or NONE, is said.

        The `hearer`'s inventory tells whether it would have said the same, and whether it knows a
        recent word that is drawn at random.
        """
        cdef int own
        self.now.referent = self.now.meaning = self.referents[topic]
        self.now.pointed = self.now.guessed = NONE
        self.now.expression, self.now.length = word, word != NONE
        self.now.chance = self.now.coherent = False
        if hearer.count > 0:
            own = best_place(hearer) if self.scored else self.aside(2, hearer.count)
            self.now.coherent = hearer.words[own] == word
            self.now.chance = knows(hearer, self.recent[self.recalled()])

    cdef int turn_over(self) except -1 nogil:
        """By their chances, replace an object and an agent by new ones, which have no names."""
        cdef int agent, topic
        if happens(&self.random, self.object_turnover):
            topic = self.new_object()
            for agent in range(self.network.agents):
                self.wipe(self.inventory(topic, agent))
        if happens(&self.random, self.turnover):
            agent = below(&self.random, self.network.agents)
            for topic in range(<int>self.referents.size()):
                self.wipe(self.inventory(topic, agent))

    cdef inline int wipe(self, Inventory* held) except -1 nogil:
        """Remove all names from the inventory, unless its agent is committed."""
        if not held.committed:
            self.empty(held)

    cdef void gauge(self, double* readings) noexcept nogil:
        """Write two `readings` for the curves: the number of names held, and the share of converts.

        Those are the uncommitted agents who hold only the committed agents' name.
        """
        cdef int64_t word, others = 0, converts = 0
        cdef Inventory* held
        for topic in range(self.referents.size() if self.minority else 0):
            word = NONE
            for agent in range(self.network.agents):
                if self.inventory(topic, agent).committed:
                    word = self.inventory(topic, agent).words[0]
                    break
            for agent in range(self.network.agents):
                held = self.inventory(topic, agent)
                if not held.committed:
                    others += 1
                    converts += held.count == 1 and held.words[0] == word
        readings[0], readings[1] = self.total, converts / <double>max(others, 1)

    def freeze(self):
        """Stop all learning until `thaw`, and save the recent utterances for it."""
        super().freeze()
        self.thawed["recent"] = self.recent

    def thaw(self):
        """Go on from where `freeze` was called, as if the frozen games had not been played."""
        super().thaw()
        self.recent = self.thawed["recent"]

    cdef inline bint agree(self, size_t topic, size_t one, size_t other) noexcept nogil:
        """Whether two agents hold the same name for an object, and no other."""
        cdef Inventory* first = self.inventory(topic, one)
        cdef Inventory* second = self.inventory(topic, other)
        return first.count == second.count == 1 and first.words[0] == second.words[0]

    cdef bint unanimous(self) noexcept nogil:
        """Whether all have the same one name for each object. Starts where it last failed."""
        cdef size_t agents = self.network.agents
        for _ in range(self.inventories.size()):
            if not self.agree(self.dissenter // agents, 0, self.dissenter % agents):
                return False
            self.dissenter = (self.dissenter + 1) % self.inventories.size()
        return True

    cdef bint settled(self) noexcept nogil:
        """Whether all agents who can meet agree. Those who cannot may never share a name."""
        if self.all_meet() or self.network.contact > 0 or self.rules.own_meet:
            return self.unanimous()
        for topic in range(self.referents.size()):
            if not self.neighbours_agree(topic):
                return False
        return True

    cdef bint neighbours_agree(self, size_t topic) noexcept nogil:
        """Whether all who can meet hold the same single name for the object `topic`.

        They are the two ends of each link of the network or, without links, the members of a group.
        """
        cdef Network* network = &self.network
        if network.talkers.empty():
            for member in network.members:
                if not self.agree(topic, member.agent, network.members[member.first].agent):
                    return False
        for talker in range(network.talkers.size()):
            for link in range(network.starts[talker], network.starts[talker + 1]):
                if not self.agree(topic, network.talkers[talker], network.listeners[link]):
                    return False
        return True

    def story(self):
        """Return the last measured game's topic, its word and any new word, for `Population.tell`.
        """
        topic, word = self.now.referent, self.now.expression
        told = {"context": [topic], "topic": topic, "pointed": topic, "guess": NONE}
        return told | {"words": [word], "invented": self.invented}

    def state(self):
        """Return all that is needed to go on, as the arrays that lexcore.games.state describes."""
        rows = np.empty((self.total, 4), np.int64)
        cdef int64_t* row = <int64_t*><size_t>rows.ctypes.data
        cdef int agent, topic, place
        cdef int64_t score
        for agent in range(self.network.agents):
            for topic in range(<int>self.referents.size()):
                held = self.inventory(topic, agent)
                for place in range(held.count):
                    score = scores(held)[place] if self.scored else NEW_SCORE
                    row[0], row[1], row[3] = agent, held.words[place], topic
                    row[2] = COMMITTED if held.committed else score
                    row += 4
        return self.state_with(rows)

    def outline(self):
        """Return a state that is only good for counting words, and is quicker to make.

        Its table `names` may have just one row for each word in use, with 0 in the other columns.
        """
        if self.minority or self.coined > self.total:  # Then there are few names, or many words.
            return self.state()
        alive = np.zeros(self.coined, np.uint8)
        cdef uint8_t* is_alive = <uint8_t*><size_t>alive.ctypes.data
        cdef Inventory held
        cdef int place
        for held in self.inventories:
            for place in range(held.count):
                is_alive[held.words[place]] = True
        words = np.flatnonzero(alive)
        rows = np.zeros((len(words), 4), np.int64)
        rows[:, 1] = words
        return self.state_with(rows)

    def state_with(self, names):
        """Return the state with this table of `names`, whose rows are (agent, word, score, object).
        """
        return Society.state(self) | {
            "names": names,
            "milestones": np.array([self.peak, self.converged], np.int64),
            "recent": np.array(self.recent, np.int64),
        }
