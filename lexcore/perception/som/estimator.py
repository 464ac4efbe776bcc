"""Kohonen's self-organizing map, with scikit-learn's habits."""

import importlib
import inspect
from typing import Any, Self

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.nearest.distances import distances, least_distances
from lexcore.perception.nearest.search import Search, labels
from lexcore.perception.som.training import Training, train
from lexcore.settings import unknown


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

    def fit(self, data: Any, y: object = None, *, watcher: Watcher | None = None) -> Self:
        """Train afresh.

        Parameters
        ----------
        data : array_like, DataFrame or sparse matrix, shape (samples, features)
        y : ignored
        watcher : function (task, done, total), optional
            It is called between slices of the training, in place of a progress bar.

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
        settings = Training.among(vars(self))
        samples = _not_empty(RowBlocks(data)).converted()
        random = _generator(self.random_state)
        with progress.shown(watcher) as tell:
            nodes = train(samples, settings, random, tell)
        centres: Array = nodes.astype(samples.dtype, order="C")
        self.labels_ = labels(samples, centres, settings.n_jobs)
        self.cluster_centers_, self.n_features_in_ = centres, samples.features
        self._lattice, self._names = settings.lattice, _column_names(data)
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
        return labels(self._samples(data), self.cluster_centers_, self.n_jobs)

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
        return distances(Search(self._samples(data), self.cluster_centers_, self.n_jobs))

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
        search = Search(_not_empty(self._samples(data)), self.cluster_centers_, self.n_jobs)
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
        search = Search(_not_empty(self._samples(data)), self.cluster_centers_, self.n_jobs)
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
        self._check_fitted()
        return self._lattice.u_matrix(self.cluster_centers_.astype(float))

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
        """Show the parameters that differ from their defaults."""
        defaults = inspect.signature(type(self)).parameters
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k].default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Return the tags that tell scikit-learn that this is a clusterer which takes sparse data.

        Only scikit-learn calls this, so it is sure to be installed.
        """
        utils = importlib.import_module("sklearn.utils")
        return utils.Tags(
            estimator_type="clusterer",
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(preserves_dtype=["float64", "float32"]),
            input_tags=utils.InputTags(sparse=True),
        )

    def _check_fitted(self) -> None:
        """Raise an error if `fit` has not been called."""
        if not hasattr(self, "_lattice"):
            raise LexcoreError("this map is not fitted yet: call fit first")

    def _samples(self, data: Any) -> RowBlocks:
        """Return the user's `data`, (samples, features), as a table that is read in blocks.

        It raises an error if the map is not fitted, or if a DataFrame's columns have other names
        than in the fit.
        """
        self._check_fitted()
        for given, fitted in zip(_column_names(data), self._names, strict=False):
            if given != fitted:
                raise LexcoreError(f"the data has column {given!r} where the map has {fitted!r}")
        return RowBlocks(data)


def _not_empty(samples: RowBlocks) -> RowBlocks:
    """Return `samples`, or raise an error if they have no rows."""
    if not samples.count:
        raise LexcoreError("the data has no rows")
    return samples


def _generator(seed: Any) -> np.random.Generator:
    """Return a NumPy generator for `seed`, the map's `random_state`, or refuse an invalid one."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise LexcoreError(
            f"random_state must be a whole number from 0, a SeedSequence or None, not {seed!r}"
        ) from None


def _column_names(data: Any) -> list[str]:
    """Return the names of a DataFrame's columns that are text; none for an array."""
    return [name for name in getattr(data, "columns", ()) if isinstance(name, str)]
