import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lexcore import LexcoreError
from lexcore._utils.simd import LANES, WIDE
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.nearest.distances import distances
from lexcore.perception.nearest.search import Search, nearest
from tests.oracles import som as oracle

DTYPES = [np.float32, np.float64]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def assert_exact(rows, prototypes):
    truth = oracle.distances(rows, prototypes)
    search, ranks = Search(RowBlocks(rows), prototypes, 1), min(2, len(prototypes))
    found = np.take_along_axis(truth, search.ranked(ranks), axis=1)
    np.testing.assert_allclose(found, np.sort(truth, axis=1)[:, :ranks], rtol=1e-13)
    np.testing.assert_allclose(distances(search), truth, rtol=1e-5)


def test_a_case_on_paper():
    assert nearest([[0, 1], [9, 9], [4, 0]], [[10, 10], [0, 0], [5, 0]]).tolist() == [1, 0, 2]


@given(st.integers(1, 30), st.integers(1, 70), st.integers(1, 70), st.sampled_from(DTYPES))
def test_any_sizes(count, features, prototypes, dtype):
    assert_exact(normal(count, features).astype(dtype), normal(prototypes, features, seed=1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("features", [1, 3, 400, 1601])
def test_rows_almost_midway_between_two_prototypes(dtype, features):
    prototypes = normal(41, features)
    ends = np.random.default_rng(1).integers(41, size=(2, 300))
    rows = prototypes[ends].mean(axis=0) + 1e-5 * normal(300, features, seed=2)
    assert_exact(rows.astype(dtype), prototypes)


def test_rounding_errors_that_all_point_one_way():
    levels = np.random.default_rng(0).random((500, 1))
    assert_exact(np.repeat(levels, 900, axis=1), np.repeat(levels[:200] ** 2, 900, axis=1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("offset", "scale"), [(1e3, 1), (1e6, 1), (0, 1e30), (0, 1e-30)])
def test_any_offset_or_scale(dtype, offset, scale):
    rows = (offset + scale * normal(200, 50)).astype(dtype)
    assert_exact(rows, rows[:20])


@pytest.mark.parametrize("far", [1e4, 1e12, 1e30])
def test_an_outlier_does_not_blur_the_rest(far):
    rows, prototypes = normal(100, 9).astype(np.float32), normal(20, 9, seed=1)
    rows[7] = far
    assert_exact(rows, prototypes)
    prototypes[3] = -far
    assert_exact(rows, prototypes)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("jump", [0, 1e-6, 0.3, 1.9, 2.1, 40, 1e25])
def test_rows_whose_length_belies_those_before_them(dtype, jump):
    prototypes = normal(23, 2, seed=1)
    rows = normal(200, 2)
    rows /= np.hypot(*rows.T)[:, np.newaxis]
    rows[40] *= jump
    rows[96:144] *= jump
    assert_exact(rows.astype(dtype), prototypes - prototypes.mean(axis=0))


@pytest.mark.parametrize("constant", [1e15, 1e37])
def test_a_huge_constant_column(constant):
    rows = np.column_stack([normal(100, 4), np.full(100, constant)]).astype(np.float32)
    assert_exact(rows, rows[:20])


def test_a_thin_matrix_with_prototypes_too_large_to_square_or_not_finite():
    rows, prototypes = sparse.eye(99, format="csr"), np.full((2, 99), [[2e200], [1e200]])
    assert RowBlocks(rows).very_sparse
    assert nearest(rows, prototypes).all()
    prototypes[1, 5] = np.nan
    with pytest.raises(LexcoreError, match="row 1, column 5 of the prototypes"):
        nearest(rows, prototypes)


def test_ties_go_to_the_first():
    prototypes = np.tile(normal(15, 6), (3, 1))
    assert nearest(prototypes, prototypes).tolist() == [*range(15)] * 3
    assert not nearest(normal(9, 6), np.zeros((30, 6))).any()


def test_no_rows():
    assert nearest(np.empty((0, 3)), normal(4, 3)).shape == (0,)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [0, 18])
@pytest.mark.parametrize("count", [1, 25])
def test_values_that_are_not_finite_are_located(bad, column, count):
    rows = normal(60, 19)
    rows[34, column] = bad
    with pytest.raises(LexcoreError, match=f"row 34, column {column} of the data"):
        nearest(rows, np.zeros((count, 19)))
    with pytest.raises(LexcoreError, match=f"row 34, column {column} of the prototypes"):
        nearest(normal(count, 19), rows)


def test_prototypes_must_fit():
    with pytest.raises(LexcoreError, match="has 3 features, but should have 4"):
        nearest(normal(5, 3), normal(2, 4))
    with pytest.raises(LexcoreError, match="give 1 to"):
        nearest(normal(5, 3), np.empty((0, 3)))


@pytest.mark.slow
@pytest.mark.skipif(WIDE == LANES, reason="the other tests already use narrow vectors")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2,+fma"), ("generic", "")])
def test_processors_without_wide_vectors(tmp_path, name, features):
    target = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": tmp_path}
    names = "any_sizes or midway or one_way or belies or online_agrees"
    chosen = [
        __file__,
        Path(__file__).with_name("test_som.py"),
        "-k",
        names,
        "-p",
        "no:cacheprovider",
    ]
    subprocess.run([sys.executable, "-m", "pytest", *chosen], env=os.environ | target, check=True)
