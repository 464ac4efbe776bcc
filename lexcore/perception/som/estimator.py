"""Kohonen's self-organizing map, with scikit-learn's habits."""

import importlib
import inspect
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.nearest.distances import distances, least_distances
from lexcore.perception.nearest.search import Search
from lexcore.perception.som.batch import train_batch
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.online import train_online
from lexcore.perception.som.sparse import train_sparse
from lexcore.settings import Settings, setting, unknown

MAX_NODES = 2**18
MAX_WEIGHTS = 2**27
PHASES = 100
"""Online training lowers its radius and rate in this many steps."""


@dataclass(frozen=True, kw_only=True)
class _Checked(Settings):
    rows: int = setting(4, "Rows of nodes.", 1, 2**14)
    columns: int = setting(5, "Columns of nodes.", 1, 2**14)
    toroidal: bool = setting(True, "Whether opposite edges meet.")
    method: Literal["online", "batch"] = setting("online", "The training rule.")
    epochs: int = setting(10, "Passes over the data.", 1, 10**6)
    radius: float | None = setting(None, "The neighbourhood's first width.", 0.01, 10**6)
    final_radius: float | None = setting(None, "Its last width.", 0.01, 10**6)
    learning_rate: float = setting(0.5, "The first step of online training.", 1e-6, 1)
    n_jobs: int | None = setting(None, "Threads.", -4096, 4096)


class SOM:
    """Kohonen's self-organizing map: a lattice of prototypes on which neighbours are alike.

    It follows scikit-learn's conventions, and works in its pipelines and searches.

    Parameters
    ----------
    rows, columns : int
        The lattice. Node `row * columns + column` is at that place.
    toroidal : bool
        Whether opposite edges meet.
    method : {"online", "batch"}
        The training rule.
    epochs : int
        Passes over the data.
    radius, final_radius : float, optional
        The Gaussian neighbourhood's standard deviation, in nodes, as training starts and ends.
        By default it starts at a third of the longer side.
    learning_rate : float
        The first step of the online rule.
    random_state : int, SeedSequence, Generator or None
    n_jobs : int, optional
        Threads for large jobs. By default, all cores. They never change a result.

    Attributes
    ----------
    cluster_centers_ : ndarray, shape (nodes, features)
    labels_ : ndarray of int, shape (samples,)
        The nearest node to each training sample.
    n_features_in_ : int

    Examples
    --------
    >>> data = np.random.default_rng(0).random((200, 3))
    >>> som = lexcore.SOM(rows=4, columns=5).fit(data)
    >>> som.cluster_centers_.shape, som.predict(data).shape
    ((20, 3), (200,))
    """

    cluster_centers_: Array
    labels_: Ints
    n_features_in_: int

    def __init__(
        self,
        rows: int = 4,
        columns: int = 5,
        *,
        toroidal: bool = True,
        method: str = "online",
        epochs: int = 10,
        radius: float | None = None,
        final_radius: float | None = None,
        learning_rate: float = 0.5,
        random_state: int | np.random.SeedSequence | np.random.Generator | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.rows, self.columns, self.toroidal = rows, columns, toroidal
        self.method, self.epochs, self.learning_rate = method, epochs, learning_rate
        self.radius, self.final_radius = radius, final_radius
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, data: Any, y: object = None) -> Self:
        """Train afresh.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)
        y : ignored

        Returns
        -------
        SOM
            This map.

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> np.sort(som.cluster_centers_.ravel()).round()
        array([ 0., 10.])
        """
        settings, samples = _Checked.among(vars(self)), RowBlocks(data)
        lattice = Lattice(settings.rows, settings.columns, settings.toroidal)
        if lattice.size > MAX_NODES or lattice.size * samples.features > MAX_WEIGHTS:
            raise LexcoreError(
                f"a map of {lattice.size:,} nodes and {samples.features:,} features is too large: "
                f"the limits are {MAX_NODES:,} nodes and {MAX_WEIGHTS:,} nodes × features"
            )
        samples = _filled(samples).converted()
        nodes = _trained(samples, lattice, settings, _generator(self.random_state))
        centres = nodes.astype(samples.dtype)
        self.labels_ = Search(samples, centres, settings.n_jobs).ranked(1)[:, 0]
        self.cluster_centers_, self.n_features_in_ = centres, samples.features
        self._lattice, self._names = lattice, _column_names(data)
        return self

    def predict(self, data: Any) -> Ints:
        """The number of each sample's nearest node.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)

        Returns
        -------
        ndarray of int, shape (samples,)

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> som.cluster_centers_[som.predict([[9.0]])].round()
        array([[10.]])
        """
        return self._search(data).ranked(1)[:, 0]

    def transform(self, data: Any) -> Array:
        """The Euclidean distance from each sample to each node.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)

        Returns
        -------
        ndarray, shape (samples, nodes)

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> np.sort(som.transform([[3.0]])).round()
        array([[3., 7.]])
        """
        return distances(self._search(data))

    def fit_predict(self, data: Any, y: object = None) -> Ints:
        """`fit`, then `predict` on the same data.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)
        y : ignored

        Returns
        -------
        ndarray of int, shape (samples,)

        Examples
        --------
        >>> np.sort(lexcore.SOM(1, 2).fit_predict([[0.0], [10.0]]))
        array([0, 1])
        """
        return self.fit(data).labels_

    def fit_transform(self, data: Any, y: object = None) -> Array:
        """`fit`, then `transform` on the same data.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)
        y : ignored

        Returns
        -------
        ndarray, shape (samples, nodes)

        Examples
        --------
        >>> lexcore.SOM(2, 3).fit_transform(np.eye(4)).shape
        (4, 6)
        """
        return self.fit(data).transform(data)

    def quantization_error(self, data: Any) -> float:
        """The mean distance from a sample to its nearest node.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)

        Returns
        -------
        float

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> round(som.quantization_error([[1.0], [7.0]]))
        2
        """
        search = self._search(data)
        _filled(search.samples)
        return float(least_distances(search).mean())

    def topographic_error(self, data: Any) -> float:
        """The share of samples whose two nearest nodes touch neither by a side nor by a corner.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)

        Returns
        -------
        float

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> som.topographic_error([[1.0], [7.0]])
        0.0
        """
        search = self._search(data)
        _filled(search.samples)
        best = search.ranked(min(2, self._lattice.size))
        return float(np.mean(~self._lattice.adjacent(best[:, 0], best[:, -1])))

    def score(self, data: Any, y: object = None) -> float:
        """Minus the quantization error, since model selection takes higher for better.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)
        y : ignored

        Returns
        -------
        float

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> round(som.score([[1.0], [7.0]]))
        -2
        """
        return -self.quantization_error(data)

    def u_matrix(self) -> Floats:
        """Each node's mean distance to those beside, above and below it.

        Returns
        -------
        ndarray, shape (rows, columns)

        Examples
        --------
        >>> som = lexcore.SOM(1, 2).fit([[0.0], [10.0]])
        >>> som.u_matrix().round()
        array([[10., 10.]])
        """
        centres = self._centres().astype(float)
        return self._lattice.u_matrix(centres)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The map's parameters, by name.

        Parameters
        ----------
        deep : ignored

        Returns
        -------
        dict

        Examples
        --------
        >>> lexcore.SOM(rows=7).get_params()["rows"]
        7
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, for the next `fit`.

        Parameters
        ----------
        **params
            Any of the map's parameters.

        Returns
        -------
        SOM
            This map.

        Examples
        --------
        >>> lexcore.SOM().set_params(epochs=3)
        SOM(epochs=3)
        """
        known = self.get_params()
        for name in params.keys() - known:
            raise unknown("parameter", name, known)
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k].default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is there to import."""
        utils = importlib.import_module("sklearn.utils")
        return utils.Tags(
            estimator_type="clusterer",
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(preserves_dtype=["float64", "float32"]),
            input_tags=utils.InputTags(sparse=True),
        )

    def _centres(self) -> Array:
        if not hasattr(self, "_lattice"):
            raise LexcoreError("this map is not fitted yet: call fit first")
        return self.cluster_centers_

    def _search(self, data: Any) -> Search:
        search = Search(RowBlocks(data), self._centres(), self.n_jobs)
        for given, fitted in zip(_column_names(data), self._names, strict=False):
            if given != fitted:
                raise LexcoreError(f"the data has column {given!r} where the map has {fitted!r}")
        return search


def _trained(
    samples: RowBlocks, lattice: Lattice, settings: _Checked, random: np.random.Generator
) -> Floats:
    low, high = samples.bounds()
    chosen = random.choice(samples.count, lattice.size, replace=samples.count < lattice.size)
    nodes = samples.block(chosen).astype(float)
    reach, side = (high - low).max(), max(lattice.rows, lattice.columns)
    last = settings.final_radius or (0.2 if settings.method == "online" else (side / 5) ** 0.15 / 2)
    first = settings.radius or max(side / 3, last)

    def narrowed(share: float) -> float:
        return max(share * first, min(first, last))

    if settings.method == "online":
        # A short, wide phase unfolds the map, and a long, narrow one fits it.
        time, steps = np.linspace(0, 1, PHASES), settings.epochs * samples.count
        radii = np.interp(time, [0, 0.1, 1], [first, narrowed(0.4), last])
        rates = settings.learning_rate * (1 - 0.99 * time)
        train = train_sparse if samples.thin else train_online
        nodes = train(samples, nodes, reach, lattice, radii, rates, steps, random)
    else:
        # A few batch epochs leave folds in a random map, so a brief online run unfolds it first.
        radii, rates = np.linspace([first, 0.8], [narrowed(0.375), 0.16], 20).T
        steps = min(10 * lattice.size, 2000)
        nodes = train_online(samples, nodes, reach, lattice, radii, rates, steps, random)
        radii = np.geomspace(last, narrowed(0.75), settings.epochs)[::-1]
        nodes = train_batch(samples, nodes.clip(low, high), lattice, radii, settings.n_jobs)
    return nodes.clip(low, high, out=nodes)


def _filled(samples: RowBlocks) -> RowBlocks:
    if not samples.count:
        raise LexcoreError("the data has no rows")
    return samples


def _generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise LexcoreError(
            f"random_state must be a whole number from 0, a SeedSequence or None, not {seed!r}"
        ) from None


def _column_names(data: Any) -> list[str]:
    return [name for name in getattr(data, "columns", ()) if isinstance(name, str)]
