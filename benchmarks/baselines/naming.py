"""The minimal naming game as a user would write it: as a Numba loop, and as a Mesa model."""

# ruff: noqa: NPY002 (Inside Numba, these functions are its own fast generator.)

import mesa
import numba
import numpy as np


@numba.njit
def plain_loop(agents, seed, limit=2**62):
    """Play until consensus, or for `limit` games. Returns the games, and the most names held."""
    np.random.seed(seed)
    names = np.empty((agents, 16 + 4 * int(agents**0.5)), np.int32)
    held = np.zeros(agents, np.int32)
    total = peak = 0
    for game in range(1, limit + 1):
        speaker = np.random.randint(agents)
        hearer = np.random.randint(agents - 1)
        hearer += hearer >= speaker
        if held[speaker] == 0:
            names[speaker, 0], held[speaker] = speaker, 1
            total += 1
        word = names[speaker, np.random.randint(held[speaker])]
        for place in range(held[hearer]):
            if names[hearer, place] == word:
                total -= held[speaker] + held[hearer] - 2
                names[speaker, 0] = names[hearer, 0] = word
                held[speaker] = held[hearer] = 1
                break
        else:
            names[hearer, held[hearer]] = word
            held[hearer] += 1
            total += 1
        peak = max(peak, total)
        if total == agents and (held == 1).all() and (names[:, 0] == word).all():
            return game, peak
    return limit, peak


class Talker(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.names = []

    def speak(self, hearer):
        if not self.names:
            self.names.append(self.model.steps)
            self.model.total += 1
        word = self.random.choice(self.names)
        if word in hearer.names:
            self.model.total -= len(self.names) + len(hearer.names) - 2
            self.names, hearer.names = [word], [word]
        else:
            hearer.names.append(word)
            self.model.total += 1


class NamingModel(mesa.Model):
    def __init__(self, agents, seed):
        super().__init__(seed=seed)
        self.talkers = [Talker(self) for _ in range(agents)]
        self.total = self.peak = 0

    def step(self):
        speaker, hearer = self.random.sample(self.talkers, 2)
        speaker.speak(hearer)
        self.peak = max(self.peak, self.total)


def in_mesa(agents, seed, games):
    """Play so many games. Returns the most names held."""
    model = NamingModel(agents, seed)
    for _ in range(games):
        model.step()
    return model.peak
