"""Prototypes that say several words, in plain NumPy, drawing the same numbers as the engine.

Points are objects × 2 × channels, with the topic first. A sense is 2 × channels. Runs must be too
short for the second half of the pool of forms.
"""

import numpy as np

from tests.oracles.continuous import (
    Prototypes,
    RingAgent,
    gradient,
    has_twin,
    margin,
    move_trust,
    unit,
)
from tests.oracles.steels import MISMATCH, NO_DISTINCTION, NO_WORD, SUCCESS, UNKNOWN_WORD

SHARPNESS = 1.5


class Word:
    def __init__(self, channels):
        self.vector, self.gradient, self.covariances = np.zeros((3, 2, channels))
        self.uses = 0

    def align(self, step, points, gains):
        self.gradient += max(4 / (22 + self.uses), 0.002) * gains * (step - self.gradient)
        relations = np.hypot(*self.covariances)
        gates = np.interp(relations / (relations.max() + 0.001), [0.08, 0.2], [0, 1])
        main = np.argmax(np.hypot(*self.gradient) * (0.25 + 0.75 * gates))
        gates[main] = 1
        self.vector = unit(gates * self.gradient)
        scores = points[1:, :, main] @ unit(self.gradient[:, main])
        sample = np.tensordot(scores - scores.mean(), points[1:], 1)
        self.covariances += max(2 / (2 + self.uses), 0.004) * gains * (sample - self.covariances)
        self.uses += 1


def ratios(scores):
    """By which the scores multiply each rival's odds."""
    return np.exp(SHARPNESS * (scores[1:] - scores[0]))


class Phrases(Prototypes):
    def newborn(self):
        return RingAgent(self.rules.agents, self.rules.channels, reach=1.4)

    def compose(self, agent, points):
        said, odds = [], np.ones(len(points) - 1)
        unsaid = {form: ratios(agent.scores(form, points)) for form in agent.words}

        def cost(form):
            return (odds @ unsaid[form] + 0.025) / (1 + agent.words[form].uses) ** (1 / 16)

        while unsaid and len(said) < self.rules.max_words and odds.sum() >= 0.025:
            best = min(unsaid, key=cost)
            if said and odds @ unsaid[best] > 0.9 * odds.sum():
                break
            said.append(best)
            odds = odds * unsaid.pop(best)
        return sorted(said), odds

    def coin_word(self, agent, percept, gains, odds):
        may = not self.rules.shared_forms or self.random.happens(2 / len(self.agents))
        if not may or (form := self.invent(agent)) is None:
            return None
        points = agent.points(percept)
        attended = points * gains
        left = odds @ ratios((attended * attended[0]).sum(axis=1))
        channel = np.where(attended[0].any(axis=0), left, np.inf).argmin()
        word = agent.words[form] = Word(len(gains))
        word.gradient[:, channel] = 0.25 * points[0, :, channel]
        word.vector = unit(word.gradient)
        return form

    def talk(self, speaker, hearer, seen, heard):
        ours, theirs = self.agents[speaker], self.agents[hearer]
        gains = ours.trust[hearer].clip(max=1)
        said, odds = self.compose(ours, ours.points(seen) * gains)
        if has_twin(seen):
            outcome = NO_DISTINCTION
        else:
            if odds.sum() > 0.3 and (form := self.coin_word(ours, seen, gains, odds)) is not None:
                said = sorted([*said[: self.rules.max_words - 1], form])
            outcome = self.hear(theirs, theirs.trust[speaker], said, heard) if said else NO_WORD
        theirs.track(heard)
        return outcome

    def hear(self, agent, trust, said, heard):
        trust = trust if self.rules.attention else trust.copy()
        points, gains = agent.points(heard), trust.clip(max=1)
        known = [agent.words[form].vector for form in said if form in agent.words]
        total = sum(known, np.zeros(points.shape[1:]))
        scores = (points * gains * total).sum(axis=(1, 2))
        step = gradient(SHARPNESS * scores, points)
        move_trust(trust, total, step, heard)
        for form in said:
            agent.words.setdefault(form, Word(len(gains))).align(step, points, gains)
        if not known:
            return UNKNOWN_WORD
        return SUCCESS if margin(scores) > 0 else MISMATCH
