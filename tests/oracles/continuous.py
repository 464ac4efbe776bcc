"""Guessing games with continuous concepts in plain NumPy, drawing the same numbers as the engine.

A percept is objects × channels, with the topic first, and NaN where the agent senses nothing.
"""

from dataclasses import dataclass

import numpy as np

from tests.oracles.steels import MISMATCH, NO_DISTINCTION, NO_WORD, SUCCESS, UNKNOWN_WORD, Society


def has_twin(percept):
    same = (percept[1:] == percept[0]) | np.isnan(percept[0])
    return same.all(axis=1).any()


def margin(scores):
    return scores[0] - scores[1:].max()


class Guessing(Society):
    """A subclass has `newborn`, and `talk`, which gives the outcome."""

    def __init__(self, population):
        super().__init__(population)
        sensors = population.state()["sensors"]
        self.offsets = sensors[:, 0] if len(sensors) else np.zeros((self.rules.agents, 1))
        self.agents = [self.newborn() for _ in range(self.rules.agents)]

    def play(self):
        if self.random.happens(self.rules.turnover):
            self.be_born(self.random.below(self.rules.agents))
        pair, context = self.meet(), []
        while len(context) < self.rules.context:
            if (drawn := self.random.below(len(self.world))) not in context:
                context.append(drawn)
        objects = np.array([self.world[each] for each in context])
        return self.talk(*pair, *(objects + self.offsets[agent] for agent in pair))

    def be_born(self, number):
        self.agents[number] = self.newborn()


class Gaussian:
    """One word of the published method."""

    def __init__(self, topic):
        self.centre(topic)

    def centre(self, topic):
        self.score = 0.5
        self.count, self.mean = 1.0 - np.isnan(topic), np.nan_to_num(topic)
        self.squares, self.counter = np.full(len(topic), 0.01**2), np.zeros(len(topic))

    @property
    def deviation(self):
        return np.sqrt(self.squares / self.count.clip(1))

    def weights(self, percept):
        weights = 1 / (1 + np.exp(-self.counter.clip(-99) / 2))
        weights[self.counter > 35], weights[self.counter < -35] = 1, 0
        weights[(self.count == 0) | np.isnan(percept).all(axis=0)] = 0
        return weights / (weights.sum() or 1)

    def similarities(self, percept):
        distances = np.abs(percept - self.mean) / self.deviation
        return np.where(distances < 59.26, np.exp(-distances), 0) @ self.weights(percept)

    def likeness(self, other, percept):
        a, b, variance = self.weights(percept), other.weights(percept), self.deviation**2
        variance = variance + other.deviation**2
        overlap = np.sqrt(2 * self.deviation * other.deviation / variance)
        overlap *= np.exp(-((self.mean - other.mean) ** 2) / (4 * variance))
        hellinger = np.sqrt((1 - overlap).clip(0))
        return np.sum((a + b) / 2 * (1 - np.abs(a - b)) * (1 - hellinger))

    def rescore(self, change):
        self.score = min(max(round(self.score + change, 6), 0), 1)

    def shift(self, percept):
        known = ~np.isnan(topic := percept[0])
        before = (topic - self.mean)[known]
        self.count[known] += 1
        self.mean[known] += before / self.count[known]
        self.squares[known] += before * (topic - self.mean)[known]
        distances = np.abs(percept - self.mean)
        telling = known & ~(distances[1:] <= distances[0]).any(axis=0)
        self.counter[known] += np.where(telling | ~telling.any(), 1, -5)[known]


class Gaussians(Guessing):
    def newborn(self):
        return {}

    def candidates(self, words, percept):
        powers = {form: margin(word.similarities(percept)) for form, word in words.items()}
        return {form: power for form, power in powers.items() if power > 0}

    def talk(self, speaker, hearer, seen, heard):
        ours, theirs = self.agents[speaker], self.agents[hearer]
        if powers := self.candidates(ours, seen):
            form = max(powers, key=lambda each: (powers[each] * ours[each].score, powers[each]))
        elif has_twin(seen):
            return NO_DISTINCTION
        else:
            ours[form := self.coin()] = Gaussian(seen[0])
        if form not in theirs:
            if powers:  # Otherwise it has just been invented.
                ours[form].rescore(-0.1)
            theirs[form] = Gaussian(heard[0])
            return UNKNOWN_WORD
        similarities = theirs[form].similarities(heard)
        if margin(similarities) <= 0:
            ours[form].rescore(-0.1)
            theirs[form].rescore(-0.1)
            if similarities.any():
                theirs[form].shift(heard)
            else:
                theirs[form].centre(heard[0])
            return MISMATCH
        both = (ours, seen, powers), (theirs, heard, self.candidates(theirs, heard))
        for words, percept, rivals in both:
            words[form].rescore(0.1)
            words[form].shift(percept)
            for rival in rivals.keys() - {form}:
                words[rival].rescore(-0.02 * words[rival].likeness(words[form], percept))
        return SUCCESS


@dataclass
class Prototype:
    vector: np.ndarray  # (2, channels).
    uses: int = 0


def unit(vector):
    return vector / np.sqrt(np.sum(vector**2) + 1e-20)


def gradient(logits, points):
    """Of the topic's log-likelihood under a softmax."""
    suspicion = np.exp(logits - logits.max())
    return points[0] - np.tensordot(suspicion / suspicion.sum(), points, 1)


def move_trust(trust, vector, step, percept):
    trust[:] = (trust + 0.05 * (vector * step).sum(axis=0)).clip(0, 2)
    trust += max(1 - trust[~np.isnan(percept[0])].max(initial=0), 0)


class RingAgent:
    def __init__(self, agents, channels, reach=2):
        self.words, self.clock, self.reach = {}, 0, reach
        self.margin, self.spoken, self.failure = 0.5, 0, 0.5
        self.counts, self.means, self.spreads = np.outer([0, 0.5, 0.25], np.ones(channels))
        self.trust = np.full((agents, channels), 2.0)

    def points(self, percept):
        """(objects, 2, channels)."""
        z = (percept - self.means) / (self.reach * self.spreads + 1e-5)
        return np.nan_to_num(np.stack([2 * z, 1 - z**2], axis=1) / (1 + z**2)[:, np.newaxis])

    def track(self, percept):
        self.counts += (~np.isnan(percept)).sum(axis=0)
        self.means += np.nansum(percept - self.means, axis=0) / self.counts.clip(1)
        distances = np.abs(percept - self.means) - self.spreads
        self.spreads += np.nansum(distances, axis=0) / self.counts.clip(1)

    def adopt(self, form, points):
        self.words[form] = Prototype(unit(points[0] - points[1:].mean(axis=0)))
        self.clock += 1

    def scores(self, form, points):
        return (points * self.words[form].vector).sum(axis=(1, 2))

    def align(self, form, percept, trust, success):
        word, points, gains = self.words[form], self.points(percept), trust.clip(max=1)
        self.failure += (1 - success - self.failure) / 2500
        scores = self.scores(form, points * gains)
        step = gradient(2.8 / self.margin * scores, points)
        move_trust(trust, word.vector, step, percept)
        rate = max(5 / (22 + word.uses), 0.002)
        moved = word.vector + rate * gains * step
        shrink = rate * 0.035 * np.clip(2 - 2 * self.failure / 0.005, 0, 1)
        word.vector = unit(moved * (1 - shrink / np.hypot(*moved).clip(1e-10)).clip(0))
        word.uses += 1
        self.clock += 1


class Prototypes(Guessing):
    def newborn(self):
        return RingAgent(self.rules.agents, self.rules.channels)

    def be_born(self, number):
        super().be_born(number)
        for agent in self.agents:
            agent.trust[number] = 2

    def unused_form(self, agent, pool):
        while len(agent.words) < pool:
            if (form := self.random.below(pool)) not in agent.words:
                return form
        return None

    def invent(self, agent):
        if self.rules.shared_forms:
            return self.unused_form(agent, (self.rules.lexicon_size + 1) // 2)
        return self.coin() if self.random.happens(self.rules.invention) else None

    def talk(self, speaker, hearer, seen, heard):
        ours, theirs = self.agents[speaker], self.agents[hearer]
        points = ours.points(seen) * ours.trust[hearer].clip(max=1)
        margins = {form: margin(ours.scores(form, points)) for form in ours.words}
        form, invented = max(margins, key=margins.get, default=None), None
        if margins.get(form, 0) > 0:
            ours.spoken += 1
            ours.margin += (margins[form] - ours.margin) / (10 + ours.spoken)
        elif not has_twin(seen) and (invented := self.invent(ours)) is not None:
            ours.adopt(form := invented, points)
        if has_twin(seen) or form is None:
            outcome = NO_DISTINCTION if has_twin(seen) else NO_WORD
        else:
            outcome = self.hear(theirs, theirs.trust[speaker], form, heard)
        if outcome == MISMATCH and self.rules.shared_forms and invented is None:
            self.grow(ours, points)
        theirs.track(heard)
        return outcome

    def hear(self, agent, trust, form, heard):
        trust = trust if self.rules.attention else trust.copy()
        points = agent.points(heard) * trust.clip(max=1)
        if form not in agent.words:
            agent.adopt(form, points)
            return UNKNOWN_WORD
        success = margin(agent.scores(form, points)) > 0
        agent.align(form, heard, trust, success)
        return SUCCESS if success else MISMATCH

    def grow(self, agent, points):
        pool = self.rules.lexicon_size
        needed = agent.clock > 140 * pool and agent.failure > 0.007
        grows = needed and self.random.happens(1 / (400 * len(self.agents) * agent.failure))
        if grows and (form := self.unused_form(agent, pool)) is not None:
            agent.adopt(form, points)
