"""The map beside its peers: flat maps, which all of them have, ten epochs, and their defaults."""

import numpy as np
import pytest
from minisom import MiniSom
from scipy import sparse
from sparse_som import BSom, Som
from xpysom import XPySom

import lexcore
from lexcore.measures.revisits import view_rows
from tests.oracles import som as oracle

EPOCHS, ROWS = 10, 5000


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
        som.train(csr, tmax=EPOCHS * len(data))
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


cases = pytest.mark.parametrize(
    ("source", "shape", "method", "target"),
    [
        ("grids", (4, 5), "online", 5),
        ("grids", (4, 5), "batch", 3),
        ("grids", (20, 20), "online", 4),
        ("grids", (20, 20), "batch", 2),
        ("noise", (10, 10), "online", 8),
    ],
)


@cases
def test_training(race, request, source, shape, method, target):
    data = request.getfixturevalue(source)
    everyone = trainers(data, shape, method)
    # The slower peers get fewer rows: their rate does not depend on the number.
    few = trainers(data[:200], shape, method)
    peers = {name: (train, EPOCHS * 200) for name, train in few.items() if name != "lexcore"}
    rival = "sparse-som" if method == "online" else "xpysom"
    race(
        f"SOM {shape[0]}×{shape[1]}, {data.shape[1]} features, {method}",
        ours=everyone["lexcore"],
        peers=peers | {rival: everyone[rival]},
        target=target,
        amount=EPOCHS * len(data),
        unit="rows",
        rounds=3 if shape == (20, 20) else 10,
    )


def test_odd_input(race):
    data = np.random.default_rng(0).normal(1000, 1, (3001, 2 * 37))[:, ::2]
    everyone = trainers(data, (7, 9), "online")
    race(
        "SOM 7×9, 37 features, strided float64, online",
        ours=everyone["lexcore"],
        peers={"sparse-som": everyone["sparse-som"]},
        target=2,
        amount=EPOCHS * len(data),
        unit="rows",
    )


def test_sparse_input(race):
    data = sparse.random(2000, 10_000, 0.002, "csr", np.float32, np.random.default_rng(0))
    race(
        "SOM 4×5, 10,000 features, 0.2% filled, online",
        ours=lambda: lexcore.SOM(toroidal=False, n_jobs=1).fit(data),
        peers={"sparse-som": lambda: Som(4, 5, data.shape[1]).train(data, tmax=EPOCHS * 2000)},
        target=2,
        amount=EPOCHS * 2000,
        unit="rows",
        rounds=20,
    )


@pytest.mark.parametrize("copies", [1, 20])
def test_best_unit(race, grids, copies):
    """The baseline neither centres nor checks its input, and has its best size of chunk."""
    som, rows = lexcore.SOM(n_jobs=1).fit(grids), np.tile(grids, (copies, 1))
    nodes = som.cluster_centers_

    def product(size):
        halves = (nodes * nodes).sum(axis=1) / 2
        chunks = (rows[start : start + size] for start in range(0, len(rows), size))
        return np.concatenate([(halves - chunk @ nodes.T).argmin(axis=1) for chunk in chunks])

    assert (product(512) == som.predict(rows)).mean() > 0.999
    peers = {f"NumPy, chunks of {n}": lambda n=n: product(n) for n in (256, 1024, 4096)}
    race(
        f"best unit, 4×5, {len(rows):,} rows",
        ours=lambda: som.predict(rows),
        peers=peers,
        target=2,
        amount=len(rows),
        unit="rows",
        rounds=100 // copies,
    )


def test_all_cores(race, grids):
    data = np.tile(grids, (4, 1))

    def fit(n_jobs):
        return lambda: lexcore.SOM(20, 20, method="batch", n_jobs=n_jobs).fit(data)

    race(
        "SOM 20×20, batch, all cores",
        ours=fit(None),
        peers={"one thread": fit(1)},
        target=None,
        amount=EPOCHS * len(data),
        unit="rows",
        rounds=3,
    )


@pytest.mark.slow
@cases
def test_quality(request, source, shape, method, target):
    """Prints the table of docs/som.md. No peer may be better by both errors."""
    if request.config.option.markexpr != "slow":
        pytest.skip("takes minutes: run with -m slow -s")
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
