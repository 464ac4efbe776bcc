"""The names and calls that the manual gives in its sentences and tables."""

import networkx as nx
import numpy as np

import lexbridge.decoder
import lexbridge.recorder
import lexcore
import lexcore.games.log
import lexcore.perception.nearest
import lexcore.sim.body
from lexbridge.link import Link, LinkError
from lexbridge.recorder import SessionSettings

# recording.md and protocol.md
assert lexbridge.recorder.record("sim://", "robot.h5", SessionSettings(seconds=1)).frames
stored = bytearray()
with Link("sim://?reset=1", stored.extend) as link:
    link.start()
    try:
        while True:
            link.poll()
    except LinkError:
        link.take()
        link.resume()
assert len(lexbridge.decoder.Decoder().feed(bytes(stored)).samples.times) == link.decoder.frames

# formats.md, simulator.md and som.md
assert {"game", "outcome"} <= set(lexcore.games.log.FIELDS)
assert all(hasattr(lexcore.sim.body.World, name) for name in ("start", "blocks", "senses"))
assert list(lexcore.perception.nearest.nearest([[0.9], [0.1]], [[0.0], [1.0]])) == [1, 0]

# python.md
assert issubclass(lexcore.LexcoreError, ValueError)
drive = lexcore.simulate(lexcore.SimulationSettings(metres=40), plan="wings", seed=1)
lexcore.save_recording(drive, "drive.h5", force=True)
assert lexcore.read("drive.h5", lexcore.ReadSettings()).summary()["frames"] == len(drive)
assert lexcore.occupancy_grids(drive).shape == (len(drive), 20, 20)
settings, trials = lexcore.LearnSettings(symbols=12), lexcore.Trials(trials=1, seed=1)
lexcore.save_result(lexcore.learn(drive, settings=settings, trials=trials), "run.h5")
words = lexcore.name(lexcore.load_result("run.h5"), drive)
assert lexcore.entropy(words.a) >= lexcore.mutual_information(words.a, words.b).above_chance > 0
assert lexcore.learn(drive, learner="infomax", trials=2, seed=1, jobs=1)["symbol_mi"].mean > 0
assert lexcore.table1(trials=1).conditions
assert lexcore.table2("corridor.h5", trials=1).conditions
assert lexcore.figure1(trials=1).conditions
assert lexcore.steels().conditions
assert lexcore.GameSettings() and lexcore.MeaningSettings() and lexcore.Stage and lexcore.Perceptions

# games.md
world = np.random.default_rng(0).random((30, 4))
assert lexcore.play("guessing", world=world, graph=nx.path_graph(4), games=500).conditions
agents = lexcore.Population("guessing", world=world, graph=nx.path_graph(4))
log = agents.play(500)
assert log.measures() and len(log.outcomes) and len(log.records) and callable(log.truth)
story = agents.tell()
story.words, story.guess, story.outcome, story.log
agents.save("agents.h5")
assert str(lexcore.Population.load("agents.h5").tell()) == str(agents.tell())
