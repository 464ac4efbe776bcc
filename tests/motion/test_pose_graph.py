import numpy as np
import pytest
from scipy.optimize import least_squares

from lexcore.motion.pose_graph import Edge, solve
from lexcore.motion.poses import apart, compose, pinned, relative

ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
RING = np.column_stack([5 * np.cos(ANGLES), 5 * np.sin(ANGLES), ANGLES + np.pi / 2])
SPREAD = np.array([0.05, 0.02, 0.01])


def ring_edges(random):
    def measured(i, j):
        return compose(relative(RING[i], RING[j]), SPREAD * random.standard_normal(3))

    pairs = [(n, (n + 1) % 12) for n in range(12)]
    return [Edge(i, j, measured(i, j), np.diag(SPREAD**-2), False) for i, j in pairs]


def test_it_finds_the_least_squares():
    edges = ring_edges(random := np.random.default_rng(0))

    def errors(free):
        poses = np.vstack([RING[:1], free.reshape(-1, 3)])
        seen = [relative(z, relative(poses[i], poses[j])) / SPREAD for i, j, z, *_ in edges]
        return np.concatenate(seen)

    start = np.vstack([RING[:1], RING[1:] + random.normal(0, 0.1, (11, 3))])
    expected = least_squares(errors, RING[1:].ravel()).x.reshape(-1, 3)
    assert solve(start, edges, random, 1)[0][1:] == pytest.approx(expected, abs=1e-3)


def test_its_draws_scatter_as_its_real_errors_do():
    random = np.random.default_rng(1)
    real = np.array([solve(RING, ring_edges(random), random, 1)[0][6] for _ in range(150)])
    drawn = solve(RING, ring_edges(random), random, 2000)[1][6]
    assert drawn.std(axis=0) == pytest.approx(real.std(axis=0), rel=0.2)


@pytest.mark.parametrize(("doubtful", "harmless"), [(True, True), (False, False)])
def test_a_false_edge_does_no_harm_if_it_is_doubted(doubtful, harmless):
    edges = ring_edges(random := np.random.default_rng(2))
    edges.append(Edge(2, 8, np.zeros(3), np.diag(SPREAD**-2), doubtful))
    assert (apart(solve(RING, edges, random, 1)[0], RING) < 0.2) == harmless


def test_paths_are_compared_after_a_rigid_motion_and_no_other():
    assert apart(RING, compose(np.array([3, -2, 2.0]), RING)) == pytest.approx(0, abs=1e-9)
    assert apart(RING, RING * 1.1) == pytest.approx(0.5)


def test_a_pinned_path_shares_out_the_change():
    line = np.column_stack([np.arange(5.0), np.zeros((5, 2))])
    bent = pinned(line, np.array([0, 4]), np.array([[0, 0, 0], [4, 0.4, 0]]))
    assert bent[:, 1] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
