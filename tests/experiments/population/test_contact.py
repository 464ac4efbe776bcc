import networkx as nx
import numpy as np
import pytest

import lexcore
from lexcore.cli.app import main
from lexcore.experiments.population.play import resume

SMALL = {"objects": 12, "channels": 2, "context": 3, "agents": 6}


def test_every_trial_has_curves_of_success_within_and_between_groups():
    run = lexcore.play("guessing", 2, groups=2, contact_at=3001, games=12_000, jobs=1, **SMALL)
    curves = run.curves()
    met = curves[curves["game"] == 3001]
    assert met["between_success"].tolist() == [0, 0]
    assert met["within_success"].min() > 0.9
    assert met["coherence"].max() <= 0.4
    assert run["between_success"].mean > 0.9 > 0.5 > run["between_chance"].mean
    assert "0.0% when they met, after game 3,001" in run.verdict[0]
    assert "the groups meet" in run.plot().axes[0].get_legend_handles_labels()[1]


def test_a_graph_in_pieces_is_not_reported_as_one_language():
    run = lexcore.play("naming", graph=nx.disjoint_union(nx.path_graph(3), nx.path_graph(3)))
    assert run.conditions[0].settings["groups"] == 2
    assert (run["converged"].mean, run["within_success"].mean) == (0, 1)
    assert run["coherence"].mean == pytest.approx(0.4)
    assert "different languages" in run.verdict[1]
    assert ">Group<" in lexcore.report_page(run).html


def test_a_settled_naming_game_waits_for_its_contact_and_its_last_generation():
    met = lexcore.play("naming", groups=2, contact_at=50_000)
    assert met["convergence_time"].mean > 50_000
    assert met["between_success"].mean == 1
    chain = lexcore.play("naming", generations=4, bottleneck=5)
    assert chain.curves()["generation"].tolist() == [1, 2, 3, 4]


def test_a_sweep_draws_and_reports_generations():
    plan = {
        "settings": {"generations": 3, "games": 4000, **SMALL},
        "grid": {"bottleneck": [4, 400]},
    }
    run = lexcore.sweep({"experiment": "guessing", "trials": 2, **plan}, jobs=1)
    narrow, wide = (each["communicative_success"].mean for each in run.conditions)
    assert narrow < 0.3 < 0.8 < wide
    axes = run.plot("teacher_success").axes[0]
    assert (axes.get_xlabel(), axes.lines[0].get_xdata().tolist()) == ("Generations", [1, 2, 3])
    assert "along the generations" in lexcore.report_page(run).html


def test_resumed_generations_are_those_of_an_unbroken_run(tmp_path):
    settings = {"games": 2000, "bottleneck": 50, "peer_games": 100, "groups": 2, **SMALL}
    settings |= {"contact_at": 2600, "concepts": "prototypes"}
    lexcore.save_result(lexcore.play("guessing", generations=2, **settings), tmp_path / "run.h5")
    resumed = resume(lexcore.load_result(tmp_path / "run.h5"), generations=3)
    unbroken = lexcore.play("guessing", generations=5, **settings).curves()
    np.testing.assert_array_equal(resumed.curves(), unbroken[unbroken["generation"] > 2])
    assert resume(resumed, games=100).curves()["game"].max() == unbroken["game"].max() + 100


def test_the_commands_merge_two_runs_and_let_them_meet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        lexcore.save_result(lexcore.play("naming", seed=seed), f"{seed}.h5")
    main(["merge", "1.h5", "2.h5", "--contact", "0", "-o", "both.h5"])
    main(["play", "naming", "--resume", "both.h5", "-o", "apart.h5"])
    main(["play", "naming", "--resume", "apart.h5", "--contact", "0.5", "-o", "met.h5"])
    between = [lexcore.load_result(f"{n}.h5")["between_success"].mean for n in ("apart", "met")]
    assert between == [0, 1]
    assert "The groups understand each other" in capsys.readouterr().out


def test_a_resumed_command_takes_options_that_equal_their_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lexcore.save_result(lexcore.play("naming", generations=2, bottleneck=5, peer_games=9), "a.h5")
    main(
        [
            "play",
            "naming",
            "--resume",
            "a.h5",
            "--bottleneck",
            "1000",
            "--peer-games",
            "0",
            "-o",
            "b.h5",
        ]
    )
    assert np.diff(lexcore.load_result("b.h5").curves()["game"]).tolist() == [10 * 1000]


def test_settings_without_effect_are_noted(caplog):
    lexcore.play("naming", contact=0.1, bottleneck=5, network="ring", rewiring=0.5)
    assert "on a ring network: rewiring" in caplog.text
    assert "with one group: contact" in caplog.text
    assert "without generations: bottleneck" in caplog.text
