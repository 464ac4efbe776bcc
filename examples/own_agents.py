"""A perception and a learner of your own, beside one of lexcore's learners."""

import numpy as np

import lexcore


def nearest_walls(recording, rows):
    """Return a view for each of the recording's `rows`, as an array of shape (rows, 6).

    A view has the distance in metres to the nearest thing in each of six sectors, and at most 4.
    """
    sectors = np.array_split(recording.scans.ranges[rows], 6, axis=1)
    return np.column_stack([np.fmin.reduce(sector, axis=1, initial=4) for sector in sectors])


def follow_the_leader(a, b, settings, seed):
    """Agent a names its categories. For each of its own, b takes the word that it hears most.

    `a` and `b` each have a number of `categories`, and in `training` the category of each view that
    both saw. There are `settings.symbols` words, and `seed` decides a's choice among them. Returns
    each agent's word for each of its categories.
    """
    words_a = np.random.default_rng(seed).permutation(a.categories) % settings.symbols
    heard = np.zeros((b.categories, settings.symbols))
    np.add.at(heard, (b.training, words_a[a.training]), 1)
    return lexcore.Lexicons(words_a, heard.argmax(axis=1))


drive = lexcore.simulate(metres=300, spacing=0.1, beams=90)

mine = lexcore.learn(drive, perception=nearest_walls, learner=follow_the_leader, trials=5)
theirs = lexcore.learn(drive, perception=nearest_walls, learner="imitation", trials=5)
print(*mine.verdict, *theirs.verdict, sep="\n")

page = lexcore.report_page({"imitation": theirs, "follow the leader": mine})
page.save("own_agents.html", force=True)
