"""The map beside its peers: flat maps, which all of them have, ten epochs, and their defaults."""

from functools import partial

import numpy as np
import pytest
from minisom import MiniSom
from scipy import sparse
from sparse_som import BSom, Som
from xpysom import XPySom

import lexcore
from benchmarks.baselines import som as plain_som
from benchmarks.racing import Quality, baseline, peer
from lexcore.measures.revisits import view_rows
from tests.oracles import som as oracle

published = pytest.mark.published
EPOCHS, ROWS = 10, 5000
SOURCES = {
    "grids": "400 features",
    "quarter_full": "400 features, a quarter not zero",
    "noise": "8 features",
}


@pytest.fixture(scope="module")
def grids(request):
    """The Intel log's occupancy grids, or a simulated office's where the log is absent."""
    try:
        recording = lexcore.read(request.getfixturevalue("data") / "intel-raw.clf.bz2")
    except pytest.skip.Exception:
        recording = lexcore.simulate(lexcore.SimulationSettings(metres=550))
    rows = view_rows(recording.travel)[:ROWS]
    return lexcore.occupancy_grids(recording, rows).reshape(len(rows), -1)


@pytest.fixture(scope="module")
def quarter_full():
    """Grids of a simulated drive, which remember so much that most cells are seen free, or 0."""
    recording = lexcore.simulate(metres=550)
    rows = view_rows(recording.travel)[:ROWS]
    grids = lexcore.occupancy_grids(recording, rows, width=2.3, memory=2.0).reshape(len(rows), -1)
    assert 0.2 < np.mean(grids != 0) < 0.3
    return grids


@pytest.fixture(scope="module")
def noise():
    return np.random.default_rng(0).random((ROWS, 8), np.float32)


def trainers(data, shape, method):
    """Functions from a seed to trained nodes. sparse-som takes no seed, and gets its CSR free."""
    size, csr = (*shape, data.shape[1]), sparse.csr_matrix(data)

    def ours(seed=0):
        som = lexcore.SOM(*shape, toroidal=False, method=method, random_state=seed, n_jobs=1)
        return som.set_params(epochs=EPOCHS).fit(data).cluster_centers_

    def sparse_online(seed=0):
        som = Som(*size)
        som.train(csr, tmax=EPOCHS * data.shape[0])
        return som.codebook.copy()

    def sparse_batch(seed=0):
        som = BSom(*size)
        som.train(csr, epochs=EPOCHS)
        return som.codebook.copy()

    def minisom(seed=0):
        som = MiniSom(*size, random_seed=seed)
        som.random_weights_init(data)
        som.train(data, EPOCHS * len(data), random_order=True)
        return som.get_weights()

    def xpysom(seed=0):
        som = XPySom(*size, random_seed=seed, xp=np)
        som.train(data, EPOCHS)
        return som.get_weights()

    if method == "online":
        return {"lexcore": ours, "sparse-som": sparse_online, "MiniSom": minisom}
    return {"lexcore": ours, "xpysom": xpysom, "sparse-som": sparse_batch}


def quantization_error(data):
    """On a tenth of the rows, which is soon done."""
    rows = data[::10].toarray() if sparse.issparse(data) else data[::10]
    return Quality(
        "quantization error (lower is better)",
        lambda nodes: oracle.quantization_error(rows, nodes.reshape(-1, data.shape[1])),
    )


@pytest.mark.parametrize(
    ("source", "shape", "method", "target", "plain_target"),
    [
        pytest.param("grids", (4, 5), "online", 5, 2, marks=published),
        pytest.param("quarter_full", (4, 5), "online", 5, 2, marks=published),
        pytest.param("grids", (4, 5), "batch", 4, 2, marks=published),
        pytest.param("grids", (20, 20), "online", 4, 2, marks=published),
        ("grids", (20, 20), "batch", 2, 2),
        ("noise", (10, 10), "online", 8, None),
    ],
    ids=str,
)
def test_training(race, request, source, shape, method, target, plain_target):
    """The peer is the fastest for the method. MiniSom is far slower."""
    data = request.getfixturevalue(source)
    everyone, plain = trainers(data, shape, method), getattr(plain_som, method)
    rival = "sparse-som" if method == "online" else "xpysom"
    ours, *others = race(
        f"SOM {shape[0]}×{shape[1]}, {method}, {len(data):,} rows of {SOURCES[source]}",
        everyone["lexcore"],
        peer(rival, everyone[rival], target),
        baseline("plain Numba", lambda: plain(data, *shape, EPOCHS, 0), plain_target),
        quality=quantization_error(data),
        rounds=2 if shape == (20, 20) else 10,
    )
    assert ours < 1.03 * min(others)


def strided():
    return np.random.default_rng(0).normal(1000, 1, (3001, 2 * 37))[:, ::2]


def thin():
    return sparse.random(2000, 10_000, 0.002, "csr", np.float32, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("make", "shape", "form"),
    [(strided, (7, 9), "strided float64"), (thin, (4, 5), "0.2% not zero")],
    ids=["strided", "thin"],
)
def test_odd_input(race, make, shape, form):
    data = make()
    everyone, (rows, features) = trainers(data, shape, "online"), data.shape
    ours, theirs = race(
        f"SOM {shape[0]}×{shape[1]}, online, {rows:,} rows of {features:,} features, {form}",
        everyone["lexcore"],
        peer("sparse-som", everyone["sparse-som"], target=2),
        quality=quantization_error(data),
        rounds=20,
    )
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("copies", [1, 20])
def test_best_unit(race, grids, copies):
    """The baseline neither centres nor checks its input, and has its best size of chunk."""
    som, rows = lexcore.SOM(n_jobs=1).fit(grids), np.tile(grids, (copies, 1))
    nodes = som.cluster_centers_
    exact = np.tile(oracle.distances(grids, nodes).argmin(axis=1), copies)

    def product(size):
        halves = (nodes * nodes).sum(axis=1) / 2
        chunks = (rows[start : start + size] for start in range(0, len(rows), size))
        return np.concatenate([(halves - chunk @ nodes.T).argmin(axis=1) for chunk in chunks])

    ours, *_ = race(
        f"the nearest of 20 nodes to {len(rows):,} rows of 400 features",
        lambda: som.predict(rows),
        *(baseline(f"NumPy by {n:,} rows", partial(product, n), 2) for n in (256, 1024, 4096)),
        quality=Quality("share that is right", lambda found: np.mean(found == exact)),
        rounds=100 // copies,
    )
    assert ours == 1


@pytest.mark.parametrize("n_jobs", [1, None])
def test_batch_on_threads(benchmark, grids, n_jobs):
    som, data = lexcore.SOM(20, 20, method="batch", n_jobs=n_jobs), np.tile(grids, (4, 1))
    assert len(benchmark.pedantic(som.fit, [data], rounds=3).labels_) == len(data)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "shape", "method"),
    [
        *(("grids", s, m) for m in ("online", "batch") for s in ((4, 5), (20, 20))),
        ("noise", (10, 10), "online"),
    ],
)
def test_quality(request, source, shape, method):
    """Prints the table of docs/methods/som.md. No peer may be better by both errors."""
    data, errors = request.getfixturevalue(source), {}
    for name, train in trainers(data, shape, method).items():
        seeds = range(1 if shape == (20, 20) else 5)
        maps = [train(seed).reshape(-1, data.shape[1]) for seed in seeds]
        errors[name] = (
            np.mean([oracle.quantization_error(data, nodes) for nodes in maps]),
            np.mean([oracle.topographic_error(data, nodes, shape, False) for nodes in maps]),
        )
        print(f"\n{source} {shape} {method}, {name}: {np.round(errors[name], 3)}", end="")
    assert not any(np.less(theirs, errors["lexcore"]).all() for theirs in errors.values())
