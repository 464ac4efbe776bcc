"""The category game, after Puglisi, Baronchelli and Loreto (2008), PNAS 105, 7936.

Agents cut the line [0, 1) into perceptual categories, and name them. In each game two agents see
two stimuli at least `resolution` apart, and the speaker names one of them, the topic. Neighbouring
categories come to share a word, and such a run of them is a linguistic category.

This file uses only what every user's game can: copy it, and play it with `lexcore play FILE`.

A stimulus, such as `topic` or `other`, is a number on that line, as is a `cut`. Categories and
words are whole numbers. The `world` is shared by all agents, and only counts the words coined so
far. `random` is the trial's generator.
"""

from typing import Any

import numpy as np

from lexcore import Game, setting


class Agent:
    """Categories are numbered as they arise. Category c has the words `words[:known[c], c]`.

    The line is divided into cells so narrow that none can hold two cuts. So a stimulus's category
    is found at once: `owner[2 * cell]` below that cell's cut, and `owner[2 * cell + 1]` above it.
    """

    def __init__(self, cells: int, room: int, word_type: Any) -> None:
        """Make an agent with one category, which covers the whole line, and no word.

        The line is divided into so many `cells`, each category has `room` for so many words, and
        `word_type` is the NumPy integer type that holds a word's number.
        """
        self.categories = 1
        self.cuts = np.ones(cells)  # The cut in each cell, or 1 if it has none.
        self.owner = np.zeros(2 * cells, np.int16)  # The category of each half of each cell.
        self.above = np.arange(cells, dtype=np.int16)  # The next category up, or else itself.
        self.known = np.zeros(cells, np.int32)  # How many words each category has.
        self.words = np.zeros((room, cells), word_type)  # The first is the preferred word.

    def category_of(self, stimulus: float) -> Any:
        """The number of the category that holds a stimulus from 0 up to 1."""
        cell = int(stimulus * len(self.cuts))
        return self.owner[2 * cell + (stimulus >= self.cuts[cell])]

    def discriminate(self, topic: float, other: float, world: Any) -> Any:
        """Return the topic's category, after a cut midway if it holds the `other` stimulus too."""
        category = self.category_of(topic)
        if category != self.category_of(other):
            return category
        self.split((topic + other) / 2, world)
        return self.category_of(topic)

    def split(self, cut: float, world: Any) -> None:
        """Divide a category at `cut`. Each half inherits all its words, and prefers a new one."""
        lower, upper = self.category_of(cut), self.categories
        cell = int(cut * len(self.cuts))
        self.categories += 1
        self.cuts[cell] = cut
        for piece in range(2 * cell + 1, len(self.owner)):
            if self.owner[piece] != lower:
                break
            self.owner[piece] = upper
        if self.above[lower] != lower:
            self.above[upper] = self.above[lower]
        self.above[lower] = upper
        for slot in range(self.known[lower]):
            self.add(upper, self.words[slot, lower])
        self.coin(lower, world)
        self.coin(upper, world)

    def coin(self, category: int, world: Any) -> None:
        """Give a category a word that nobody has yet, as its preferred one."""
        world.words_coined += 1
        self.add(category, self.words[0, category])  # The old favourite moves to the end.
        self.words[0, category] = world.words_coined

    def holds(self, category: int, word: int) -> bool:
        """Whether the word is among those of the category."""
        for slot in range(self.known[category]):  # noqa: SIM110
            if self.words[slot, category] == word:
                return True
        return False

    def add(self, category: int, word: int) -> None:
        """Add a word after those that the category has."""
        if self.known[category] == len(self.words):
            raise ValueError("a category has no room for another word; raise room")
        self.words[self.known[category], category] = word
        self.known[category] += 1

    def keep_only(self, category: int, word: int) -> None:
        """Make this word the category's only one."""
        self.words[0, category] = word
        self.known[category] = 1


class CategoryGame(Game):
    """Agents cut a line of stimuli into categories, and agree on words for them."""

    agents: int = 100
    games_per_agent: int = 10_000
    resolution: float = setting(0.01, "The least distance between a game's two stimuli.", 1e-4, 0.9)
    room: int | None = setting(None, "Words a category can hold (default: ample).", 2, 10**5)

    def make_world(self) -> dict[str, int]:
        """The count of all words so far, by which each new word gets its own number."""
        return {"words_coined": 0}

    def newborn(self) -> Agent:
        """An agent with one category, and no word."""
        cells = int(2 / self.resolution) + 1  # Cuts are at least half the resolution apart.
        room = self.room or 80 + int(4 * self.agents**0.5)
        return Agent(cells, room, np.min_scalar_type(2 * cells * self.agents))

    def interact(self, speaker: Agent, hearer: Agent, world: Any, random: Any) -> bool:
        """Play one game, and return whether the hearer found the topic."""
        topic, other = random.random(), random.random()
        while abs(topic - other) < self.resolution:
            topic, other = random.random(), random.random()
        named = speaker.discriminate(topic, other, world)
        meant = hearer.discriminate(topic, other, world)
        word = speaker.words[0, named]

        # The hearer picks at random among the stimuli whose category holds the word.
        if not hearer.holds(meant, word):
            hearer.add(meant, word)
            return False
        if hearer.holds(hearer.category_of(other), word) and random.random() < 0.5:
            return False
        speaker.keep_only(named, word)
        hearer.keep_only(meant, word)
        return True

    def measures(self, agents: Any) -> dict[str, float]:
        """The mean numbers of categories in an agent, and the chance level of success.

        `agents` has each attribute of `Agent` for all agents at once, along a first axis.
        """
        used = agents.categories.max()
        preferred = agents.words[:, 0, :used]  # Its shape is (agents, categories).
        borders = preferred != np.take_along_axis(preferred, agents.above[:, :used], axis=1)
        return {
            "linguistic_categories": 1 + np.count_nonzero(borders) / len(agents),
            "perceptual_categories": agents.categories.mean(),
            "chance_success": 1 / 2,  # Of a hearer who picks one of the two stimuli blindly.
        }
