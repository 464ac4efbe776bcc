import numpy as np
import pytest

import lexcore
from lexcore import LearnSettings, MeaningSettings, Trials
from lexcore.condition import Estimate
from lexcore.experiments.papers import abstract_meanings, published
from lexcore.experiments.registry import beside_paper


def kept(condition):
    return condition["symbol_mi"].mean / condition["perception_mi"].mean


@pytest.mark.parametrize(
    ("error", "bits"), [("none", 3.32), ("systematic", 3.05), ("random", 2.54)]
)
def test_the_error_models_have_their_exact_information(error, bits):
    rng = np.random.default_rng(0)
    seen = abstract_meanings.perceive(
        rng.integers(10, size=200_000), MeaningSettings(error=error), rng
    )
    assert lexcore.mutual_information(*seen).bits == pytest.approx(bits, abs=0.015)


def test_imitation_reproduces_table_1():
    result = lexcore.table1(trials=Trials(trials=300))
    bits = [condition["symbol_mi"].mean for condition in result.conditions]
    assert bits == pytest.approx([2.55, 2.21, 1.93], abs=0.1)
    marked = [line for line in "\n".join(beside_paper(result)).splitlines() if "H(" in line[:20]]
    assert [line.endswith(published.MARK) for line in marked[:6]] == [0, 0, 1, 0, 1, 0]


def test_a_cell_differs_at_three_standard_errors_of_the_difference():
    assert published.differs(Estimate(16, 3), Estimate(0, 4))
    assert not published.differs(Estimate(14, 3), Estimate(0, 4))


@pytest.mark.parametrize("experiment", [lexcore.table1, lexcore.figure1])
def test_one_trial_shows_no_difference(experiment):
    result = experiment(trials=Trials(trials=1))
    assert published.MARK not in "\n".join(beside_paper(result))
    assert not result.verdict


def test_table_2_says_when_its_test_set_is_too_small():
    short = lexcore.simulate(lexcore.SimulationSettings(metres=20))
    assert "too few to tell" in lexcore.table2(short, trials=Trials(trials=1)).verdict[0]


def test_grounded_has_no_ceiling_to_keep_a_share_of(drive):
    result = lexcore.table2(drive, LearnSettings(learner="grounded"), Trials(trials=1))
    (line,) = (line for line in "\n".join(beside_paper(result)).splitlines() if "kept" in line)
    assert line.split()[-2:] == ["62%", "-"]


def test_infomax_keeps_the_information_of_the_perceptions():
    none, *errors = lexcore.table1(MeaningSettings(learner="infomax"), Trials(trials=30)).conditions
    assert kept(none) >= 0.98
    assert none["disagreement"].mean == 0
    assert min(map(kept, errors)) >= 0.95


def test_figure_1_has_the_papers_shape_with_infomax_ahead(lexcore_cli, tmp_path):
    picture = tmp_path / "figure.png"
    rows = lexcore_cli("reproduce", "figure1", "--json", "--picture", picture).json
    bits = np.reshape([row["measures"]["symbol_mi"]["mean"] for row in rows], (2, 3, 4))
    (imitation, negotiation, _), wide = bits
    assert negotiation[0] > imitation[0]
    assert negotiation[3] < imitation[3]
    assert (wide[1] > wide[0]).all()
    assert (bits[:, 2] > bits[:, :2].max(axis=1)).all()
    assert picture.exists()


def test_table_2_has_its_control(lexcore_cli, drive_file):
    own, identical = lexcore_cli("reproduce", "table2", drive_file, "--trials", 3, "--json").json
    assert (own["settings"]["maps"], identical["settings"]["maps"]) == ("own", "identical")
    disagreement = [row["measures"]["disagreement"]["mean"] for row in (own, identical)]
    assert disagreement[0] > 2 * disagreement[1]
    text = lexcore_cli("reproduce", "table2", "--trials", 2).out
    assert all(words in text for words in ("identical maps", "1.38 ± 0.41", "paper: 76%"))


@pytest.mark.slow
@pytest.mark.parametrize("log", ["intel-raw.clf.bz2", "fr079-raw.clf.bz2"])
def test_the_new_learners_on_real_corridors(data, log):
    recording = lexcore.read(data / log)
    infomax = lexcore.table2(recording, LearnSettings(learner="infomax")).conditions[0]
    assert kept(infomax) >= 0.9
    assert infomax["disagreement"].mean <= 0.263
    grounded = lexcore.table2(recording, LearnSettings(learner="grounded"), trials=5)
    assert grounded["symbol_mi"].mean >= 2 * 1.38  # Twice the paper's.
    assert grounded["disagreement"].mean <= 0.263


@pytest.mark.parametrize(("name", "bits"), [("table1", "2.55"), ("table2", "1.38")])
def test_the_answer_comes_before_the_table(lexcore_cli, name, bits):
    paragraphs = lexcore_cli("reproduce", name, "--trials", 2).out.strip().split("\n\n")
    assert paragraphs[0].startswith("With the imitation learner, the two agents' words share ")
    assert f"bits (paper: {bits})" in paragraphs[0]
    assert "unique symbols" in paragraphs[-2]
    assert paragraphs[-1] == published.KEY


def test_table_2_gives_no_answer_on_too_few_views():
    short = lexcore.simulate(lexcore.SimulationSettings(metres=20))
    assert not list(published.table2_answer(lexcore.table2(short, trials=1)))
