"""The naming game in plain Python, drawing the same numbers as the engine."""

from tests.oracles.steels import FULL, SUCCESS, UNKNOWN_WORD, Society


class Naming(Society):
    def __init__(self, population):
        super().__init__(population)
        self.agents = [[{} for _ in self.world] for _ in range(self.rules.agents)]

    def play(self, measured=False):
        random, objects = self.random, len(self.world)
        if random.happens(self.rules.object_turnover):
            gone = random.below(objects)
            for agent in self.agents:
                agent[gone].clear()
        if random.happens(self.rules.turnover):
            self.agents[random.below(len(self.agents))] = [{} for _ in self.world]
        pair = self.meet()
        topic = random.below(objects) if objects > 1 else 0
        speaker, hearer = (self.agents[n][topic] for n in pair)
        if not speaker:
            speaker[self.coin()] = FULL // 2
        word = self.choose(speaker, random.below)
        chance = coherent = False
        if measured and hearer:
            coherent = self.choose(hearer, lambda count: random.aside(2).below(count)) == word
            chance = self.recalled() in hearer
        self.said.append(word)
        if word not in hearer:
            hearer[word] = FULL // 2
            self.weaken(speaker, [word], self.step)
            return UNKNOWN_WORD, chance, coherent
        for names in (speaker, hearer):
            names[word] = min(names[word] + self.step, FULL)
            self.weaken(names, [other for other in names if other != word], self.step or FULL)
        return SUCCESS, chance, coherent

    def choose(self, names, below):
        return max(names, key=names.get) if self.step else list(names)[below(len(names))]

    def weaken(self, names, words, step):
        for word in words:
            names[word] -= step
            if names[word] <= 0:
                del names[word]
