import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from lexcore import SOM, LexcoreError
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.nearest.tiles import Tiles
from lexcore.perception.som import online, tiled
from lexcore.perception.som.batch import train_batch
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.schedule import Schedule
from lexcore.perception.som.sparse import train_sparse
from tests.oracles import som as oracle

both_methods = pytest.mark.parametrize("method", ["online", "batch"])
both_topologies = pytest.mark.parametrize("toroidal", [True, False])
odd_maps = pytest.mark.parametrize(
    ("shape", "features"), [((4, 5), 40), ((1, 7), 1), ((2, 3), 8), ((11, 3), 13), ((5, 17), 35)]
)


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def assert_online_agrees(shape, features, toroidal):
    data, nodes = uniform(70, features), uniform(np.prod(shape), features, seed=1)
    radii, rates = np.array([2, 0.7, 0.2]), np.array([0.3, 0.2, 0.1])
    random = np.random.default_rng(2)
    order = np.concatenate([random.permutation(70), random.permutation(70)])
    lattice, schedule = Lattice(*shape, toroidal), Schedule(radii, rates, 140)
    ours = online.train_online(RowBlocks(data), nodes, lattice, schedule, np.random.default_rng(2))
    expected = oracle.online(data[order], nodes, shape, toroidal, radii, rates)
    np.testing.assert_allclose(ours, expected.clip(data.min(0), data.max(0)), atol=1e-5)


@both_topologies
@odd_maps
def test_online_agrees_with_the_oracle(shape, features, toroidal):
    assert_online_agrees(shape, features, toroidal)


@both_topologies
@pytest.mark.parametrize(("shape", "features"), [((4, 5), 400), ((3, 3), 261), ((1, 1), 256)])
def test_a_few_nodes_of_many_features_agree_too(monkeypatch, shape, features, toroidal):
    monkeypatch.setattr(online, "SLICE_WORK", 300_000)
    assert_online_agrees(shape, features, toroidal)


def test_online_agrees_in_many_slices_and_with_few_strips(monkeypatch):
    monkeypatch.setattr(online, "SLICE_WORK", 30_000)
    monkeypatch.setattr(tiled, "STRIP_VALUES", 400)
    assert_online_agrees((5, 17), 35, toroidal=True)


@both_topologies
@odd_maps
def test_batch_agrees_with_the_oracle(shape, features, toroidal):
    data, nodes = uniform(70, features), uniform(np.prod(shape), features, seed=1)
    radii = np.array([2, 0.7, 0.2])
    ours = train_batch(RowBlocks(data), nodes, Lattice(*shape, toroidal), radii, 1)
    np.testing.assert_allclose(ours, oracle.batch(data, nodes, shape, toroidal, radii), atol=1e-12)


@both_topologies
@odd_maps
def test_measures_agree_with_the_oracle(shape, features, toroidal):
    som = SOM(*shape, toroidal=toroidal).fit(uniform(200, features))
    data, nodes = uniform(150, features, seed=1), som.cluster_centers_
    np.testing.assert_allclose(som.transform(data), oracle.distances(data, nodes), rtol=1e-5)
    assert (som.predict(data) == oracle.distances(data, nodes).argmin(axis=1)).all()
    assert som.quantization_error(data) == pytest.approx(oracle.quantization_error(data, nodes))
    assert som.topographic_error(data) == oracle.topographic_error(data, nodes, shape, toroidal)
    np.testing.assert_allclose(som.u_matrix(), oracle.u_matrix(nodes, shape, toroidal))


def test_the_u_matrix_on_paper():
    nodes = np.array([[0.0], [1], [3], [7]])
    assert Lattice(1, 4, False).u_matrix(nodes).tolist() == [[1, 1.5, 3, 4]]
    assert Lattice(1, 4, True).u_matrix(nodes).tolist() == [[4, 1.5, 3, 5.5]]


@both_methods
@pytest.mark.parametrize("seed", range(3))
def test_a_flat_map_unfolds_over_a_square(method, seed):
    data = uniform(2000, 2)
    som = SOM(12, 15, toroidal=False, method=method, random_state=seed).fit(data)
    assert som.topographic_error(data) < 0.05
    assert som.quantization_error(data) < 0.033  # A perfect lattice has 0.029.


@both_methods
@pytest.mark.parametrize("seed", range(3))
def test_a_torus_unfolds_over_a_torus(method, seed):
    angles = 2 * np.pi * uniform(3000, 2)
    data = np.hstack([np.cos(angles), np.sin(angles)])
    assert SOM(20, 20, method=method, random_state=seed).fit(data).topographic_error(data) < 0.05


@both_methods
@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [
        (np.float32, 1e3, 1),
        (np.float32, 0, 1e37),
        (np.float32, 0, 1e-40),
        (np.float64, 1e12, 1),
        (np.float64, 0, 1e280),
        (np.float64, 0, 1e-300),
    ],
)
def test_offset_and_scale_do_not_matter(method, dtype, offset, scale):
    data = uniform(600, 3)
    moved = (offset + scale * data).astype(dtype)
    plain, som = SOM(method=method).fit(data), SOM(method=method).fit(moved)
    expected = plain.quantization_error(data)
    assert som.quantization_error(moved) / scale == pytest.approx(expected, rel=0.03)
    assert som.u_matrix().mean() / scale == pytest.approx(plain.u_matrix().mean(), rel=0.1)


@both_methods
@pytest.mark.parametrize("constant", [0, 0.1, 1e15])
def test_constant_columns_change_nothing(method, constant):
    data = uniform(300, 4)
    wider = SOM(method=method).fit(np.column_stack([data, np.full(300, constant)]))
    assert (wider.cluster_centers_[:, 4] == constant).all()
    np.testing.assert_allclose(
        wider.cluster_centers_[:, :4], SOM(method=method).fit(data).cluster_centers_, atol=1e-6
    )


def test_weights_that_decay_to_the_centre_do_not_become_denormal(monkeypatch):
    seen, nodes = [], Tiles.nodes
    monkeypatch.setattr(Tiles, "nodes", lambda *args: seen.append(args[0]) or nodes(*args))
    SOM(epochs=100).fit(np.eye(30, dtype=np.float32).repeat(10, axis=0))
    assert np.abs(np.dstack(seen[0])[:, :, :20]).min() ** 2 > np.finfo(np.float32).tiny


@both_methods
@pytest.mark.parametrize("data", [uniform(1, 5), uniform(3, 5), np.ones((40, 2)), np.zeros((4, 1))])
@pytest.mark.parametrize("shape", [(1, 1), (6, 7)])
def test_fewer_distinct_rows_than_nodes(method, data, shape):
    som = SOM(*shape, method=method).fit(data)
    assert np.isfinite(som.u_matrix()).all()
    assert 0 <= som.topographic_error(data) <= 1
    assert som.quantization_error(data) < (1 if shape == (1, 1) else 0.01)


def read_only(data):
    return np.broadcast_to(data, data.shape)


@both_methods
@pytest.mark.parametrize(
    "form",
    [
        read_only,
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csr_matrix,
        sparse.coo_array,
        lambda data: data.astype(int),
        lambda data: data.astype(">f8"),
        lambda data: data.repeat(2, axis=1)[:, ::2],
        lambda data: pd.DataFrame(data).convert_dtypes(),
    ],
)
def test_every_form_of_input_gives_the_same_map(method, form):
    data = np.floor(100 * uniform(90, 11) ** 4)
    plain, som = SOM(method=method).fit(data), SOM(method=method).fit(form(data))
    assert (som.cluster_centers_ == plain.cluster_centers_).all()
    assert (som.transform(form(data)) == plain.transform(data)).all()
    assert (som.predict(form(data)) == plain.labels_).all()


@pytest.mark.parametrize(("given", "kept"), [("f4", "f4"), ("u1", "f4"), ("?", "f4"), ("i8", "f8")])
def test_precision_follows_the_data(given, kept):
    data, som = (2 * uniform(30, 3)).astype(given), SOM()
    assert som.fit_transform(data).dtype == som.cluster_centers_.dtype == kept


@both_methods
def test_threads_change_no_bit(method):
    data = uniform(6000, 101).astype(np.float32)
    one, many = (SOM(17, 19, method=method, epochs=2, n_jobs=n).fit(data) for n in (1, 3))
    assert (one.cluster_centers_ == many.cluster_centers_).all()
    assert (one.labels_ == many.labels_).all()
    assert (one.transform(data) == many.transform(data)).all()
    data[5555, 7] = np.nan
    with pytest.raises(LexcoreError, match="NaN in row 5555, column 7"):
        many.predict(data)


@both_methods
def test_the_seed_decides(method):
    def centres(seed):
        return SOM(method=method, random_state=seed).fit(uniform(50, 3)).cluster_centers_

    sequence = np.random.SeedSequence(5)
    assert (centres(5) == centres(sequence)).all()
    assert (centres(5) == centres(sequence)).all()
    assert (centres(5) != centres(6)).any()


@both_methods
def test_memory_stays_below_the_data(method):
    data = uniform(20_000, 64).astype(np.float32)
    first = SOM(15, 15, method=method, epochs=1).fit(data)  # It loads every kernel.
    first.quantization_error(data), first.topographic_error(data)
    tracemalloc.start()
    som = SOM(15, 15, method=method, epochs=1).fit(data)
    som.quantization_error(data), som.topographic_error(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 2


@both_methods
def test_a_long_fit_can_be_stopped(method):
    def stop(task, done, total):
        if done:
            raise KeyboardInterrupt

    som = SOM(method=method, epochs=10**6)
    with pytest.raises(KeyboardInterrupt):
        som.fit(uniform(1000, 3), watcher=stop)
    assert not hasattr(som, "cluster_centers_")


def test_parameters_and_pickles():
    data, som = uniform(50, 3), SOM(3, method="batch").set_params(columns=2)
    assert repr(som) == "SOM(rows=3, columns=2, method='batch')"
    assert (SOM(**som.get_params()).fit_predict(data) == som.fit_predict(data)).all()
    assert pickle.loads(pickle.dumps(som)).score(data) == -som.quantization_error(data)
    assert som.set_params(rows=9).u_matrix().shape == (3, 2)
    with pytest.raises(LexcoreError, match="did you mean 'columns'"):
        som.set_params(colums=3)


def test_scikit_learn_can_drive_it():
    pytest.importorskip("sklearn")
    from sklearn import model_selection, pipeline, preprocessing

    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), SOM())
    search = model_selection.GridSearchCV(steps, {"som__rows": [1, 4]}, cv=2).fit(uniform(200, 3))
    assert search.best_params_ == {"som__rows": 4}
    assert search.transform(uniform(7, 3)).shape == (7, 20)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2], [3, np.nan]], "NaN in row 1, column 1 of the data is not a finite number"),
        ([[1, 2], [None, 3]], "NaN in row 1, column 0"),
        (sparse.csr_array([[0, -np.inf]]), "-inf in row 0, column 1"),
        (np.float32([[3e38], [-3e38]]), "too large"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        ([1, 2, 3], r"shape \(rows, features\), not \(3,\)"),
        (np.ones((2, 3, 4)), "shape"),
        (np.ones((2, 0)), "shape"),
        (np.ones((0, 2)), "no rows"),
        ([[1, 2], [3]], "equally long rows"),
        ([[1j]], "real numbers"),
        (pd.DataFrame({"a": [1], "b": ["door"]}), "door"),
    ],
)
def test_bad_data_gets_one_line(data, message):
    with pytest.raises(LexcoreError, match=message) as error:
        SOM().fit(data)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "method", ["predict", "transform", "quantization_error", "topographic_error"]
)
def test_a_fitted_map_checks_its_input(method):
    frame = pd.DataFrame(uniform(9, 2), columns=["a", "b"])
    with pytest.raises(LexcoreError, match="not fitted"):
        getattr(SOM(), method)(frame)
    use = getattr(SOM().fit(frame), method)
    with pytest.raises(LexcoreError, match="NaN in row 1, column 0"):
        use([[0, 0], [np.nan, 0]])
    with pytest.raises(LexcoreError, match="3 features"):
        use(uniform(4, 3))
    with pytest.raises(LexcoreError, match="column 'b' where the map has 'a'"):
        use(frame[["b", "a"]])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"rows": 0}, "rows must be between"),
        ({"epochs": 2.5}, "whole number"),
        ({"method": "bach"}, "did you mean 'batch'"),
        ({"random_state": -1}, "random_state"),
        ({"learning_rate": 2}, "learning_rate"),
        ({"rows": 10_000, "columns": 10_000}, "too large"),
        ({"rows": 500, "columns": 500}, "too large"),
    ],
)
def test_bad_parameters_get_one_line(params, message):
    with pytest.raises(LexcoreError, match=message):
        SOM(**params).fit(uniform(2, 1000))


def test_no_heavy_library_is_imported():
    script = "import sys, lexcore; lexcore.SOM(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "pandas", "scipy.sparse", "scipy.linalg"} & set(loaded)


def word_counts(dtype=float):
    counts = sparse.random(150, 300, 0.03, "csr", random_state=np.random.default_rng(0))
    return (counts * 9).ceil().astype(dtype)


@both_topologies
@pytest.mark.parametrize(("shape", "rate"), [((4, 5), 0.5), ((1, 3), 1.0), ((3, 11), 0.99)])
def test_skipping_zeros_agrees_with_the_oracle(toroidal, shape, rate):
    """The high rates use up a node's scale, or make it zero at once."""
    data, lattice, steps = word_counts(), Lattice(*shape, toroidal), 450
    nodes = uniform(lattice.size, 300).astype(float)
    # A wider radius makes nodes of a small torus coincide, and rounding then picks the winner.
    radii, rates = np.array([2.0, 1.0, 0.4]), np.array([rate, rate, 0.1])
    schedule = Schedule(radii, rates, steps)
    ((_, order),) = schedule.slices(150, steps, np.random.default_rng(1))
    ours = train_sparse(RowBlocks(data), nodes, lattice, schedule, np.random.default_rng(1))
    expected = oracle.online(data.toarray()[order], nodes, shape, toroidal, radii, rates)
    assert ours == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("dtype", [float, np.float32, np.int8, bool])
def test_a_thin_matrix_gives_as_good_a_map_as_its_dense_form(dtype):
    data = word_counts(dtype)
    dense = data.toarray()
    assert RowBlocks(data).very_sparse
    som, plain = SOM().fit(data), SOM().fit(dense)
    assert som.quantization_error(data) == pytest.approx(plain.quantization_error(dense), rel=0.02)
    assert (som.labels_ == som.predict(dense)).all()


@pytest.mark.parametrize("scale", [1e-28, 1e28])
def test_the_scale_of_a_thin_matrix_does_not_matter(scale):
    data = word_counts()
    plain, scaled = (SOM(learning_rate=1).fit(rows) for rows in (data, data * scale))
    assert RowBlocks(data * scale).very_sparse
    assert scaled.score(data * scale) / scale == pytest.approx(plain.score(data), rel=0.02)


def test_a_thin_matrix_with_nan_or_a_far_offset_takes_the_careful_way():
    data = word_counts()
    offset = sparse.hstack([data, np.full((150, 1), 1e12)])
    assert (
        SOM().fit(offset).cluster_centers_ == SOM().fit(offset.toarray()).cluster_centers_
    ).all()
    data.data[0] = np.nan
    with pytest.raises(LexcoreError, match="NaN in row 0"):
        SOM().fit(data)
