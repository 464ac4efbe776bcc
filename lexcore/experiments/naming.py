"""The words of any stored run, for new input."""

from typing import TYPE_CHECKING

from lexcore.experiments.population.name import ObjectNames, Utterances, is_population, name_objects
from lexcore.io.hdf5.results import load_result
from lexcore.io.output import PathLike
from lexcore.io.read import Input
from lexcore.result import Result

if TYPE_CHECKING:
    from lexcore.experiments.places.dataset import OwnPerceptions
    from lexcore.experiments.places.predict import Names


def name(
    run: Result | PathLike,
    recording: Input | None = None,
    learner: str | None = None,
    perception: "OwnPerceptions" = None,
    *,
    partner: Input | None = None,
) -> "Names | ObjectNames | Utterances":
    """The words for every row of a recording or a table, from the first trial of a run.

    Parameters
    ----------
    run : Result of `learn` or `play`, or its path
    recording : Recording, path, or (rows, features) array or DataFrame
        Agent a's. Where the run dealt out one recording, each agent gets its part of this. For a
        run of `play`, a table of objects, with the columns and the units of its world.
    learner : str, optional
        Whose words; by default those of the run's first learner.
    perception : function or "module:function", optional
        The one that the run was given, if any. A stored run holds only its name.
    partner : as `recording`, optional
        Agent b's, on which alone its words depend. Either of the two may be None.

    Returns
    -------
    Names
        `a` and `b` have a word for each row of `recording`, or else of `partner`. It is -1 where
        that agent sensed nothing.
    ObjectNames
        For a run of `play`: each object's `word`, the `share` of speakers that say it, and its
        `meaning`.
    Utterances
        For a run of `play`, given no table: what each agent says for each object of its world. All
        three kinds have `to_dataframe()`.

    Examples
    --------
    >>> import lexcore
    >>> drive = lexcore.simulate(metres=40)
    >>> lexcore.name(lexcore.learn(drive, trials=1), drive).a.shape == (len(drive),)
    True
    """
    run = run if isinstance(run, Result) else load_result(run)
    if is_population(run):
        return name_objects(run, recording, learner=learner, perception=perception, partner=partner)
    from lexcore.experiments.places import predict

    return predict.name(run, recording, learner, perception, partner=partner)
