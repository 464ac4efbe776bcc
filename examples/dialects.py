"""A game of one's own: speakers drift toward the ways of speaking that they hear."""

import numpy as np

import lexcore


class Speaker:
    def __init__(self, variants, random):
        self.habit = random.dirichlet(np.ones(variants))  # How often it says each variant.
        self.heard = 0

    def say(self, random):
        return random.choice(len(self.habit), p=self.habit)


class Dialects(lexcore.Game):
    """Speakers drift toward the ways of speaking that they hear."""

    agents: int = 30
    variants: int = 3
    rate: float = lexcore.setting(0.1, "How far a hearer moves toward what it hears.", 0, 1)

    def newborn(self, random):
        return Speaker(self.variants, random)

    def interact(self, speaker, hearer, random):
        said = speaker.say(random)
        agreed = hearer.say(random) == said
        hearer.habit *= 1 - self.rate
        hearer.habit[said] += self.rate
        hearer.heard += 1
        return agreed

    def measures(self, agents):
        shares = agents.habit.mean(axis=0)  # agents.habit has the shape (agents, variants).
        return {
            "leading_share": shares.max(),
            "variants_alive": np.count_nonzero(shares > 0.01),
            "least_heard": min(agent.heard for agent in agents),
        }
