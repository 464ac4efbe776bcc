"""The table of all experiments, with what commands, sweeps and reports need to know of each.

An experiment's *row* is its `Experiment` in `EXPERIMENTS`. Its *headlines* are the names of its
main measures. Functions are named as "module:function" and imported on use, so that a command does
not wait for the kernels of other experiments.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, get_args

from lexcore.experiments.guiding.settings import GuideSettings
from lexcore.experiments.maps.settings import MapSettings
from lexcore.experiments.papers import published
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.games.settings import Game, GameSettings, ProtocolSettings
from lexcore.result import Condition, Result
from lexcore.settings import Settings, Value

OWN_GAME = "game"
"""The experiment of every `lexcore.Game`. The setting `game` says which it is."""


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """What commands, sweeps and reports need to know of one kind of experiment.

    Functions are given as "module:function", so that each is imported only when it is needed.
    """

    settings: type[Settings] = Settings
    defaults: Mapping[str, Value] = field(default_factory=dict)
    """Where they differ from those of `settings`."""
    trials: int = 1
    """In each condition, unless the user says otherwise."""
    takes: tuple[str, ...] = ()
    """The roles of its inputs, from `inputs.ROLES`."""
    check: str = ""
    """For a sweep: (all conditions' settings) -> None. It may refuse them."""
    data: str = "inputs:nothing"
    """For a sweep: (inputs, reading, seed) -> TrialData."""
    trial: str = ""
    """(settings, data, seed, keep, watcher) -> Trial. Without one, it cannot be swept."""
    command: str = ""
    """A line for each command that repeats a run, with the blanks of `report.command`."""
    seeded: bool = True
    """Whether that command takes --trials and --seed."""
    beyond_command: Callable[[Sequence[Condition]], Iterable[str]] = lambda _: ()
    """What else a run in Python has chosen, which that command cannot."""
    headlines: tuple[str, ...] = ()
    """The measures that are worth a plot, the weightiest first."""
    scores: tuple[tuple[str, ...], ...] = ()
    """Measures with their chance levels. A sweep's verdict compares the first that most have."""
    picture: str = ""
    """In `report.plots`: (*conditions) -> Figure, which its command draws."""
    chart: str = ""
    """A title, if that picture also takes the place of a report's comparisons."""
    beside_paper: Callable[[Sequence[Condition]], Iterable[str]] | None = None
    """Text that sets its values beside a paper's."""
    answer: Callable[[Result], Iterable[str]] = lambda _: ()
    """Returns the sentences that a command prints first, to sum up that comparison."""
    paper: str = ""
    """Its authors, if that text has their values, with the marks that `published.KEY` explains."""
    open_ended: bool = False
    """Whether the user's code adds settings and measures, of which a stored run alone can tell."""

    def function(self, part: str, package: str = "lexcore.experiments") -> Callable[..., Any]:
        """Import the function in the field `part`: "check", "data", "trial" or "picture".

        The field's "module:function" is looked for in `package`.
        """
        return resolve_name(f"{package}.{getattr(self, part)}")  # type: ignore[no-any-return]


_LEXICON = Experiment(
    check="places.training:refuse_ignored",
    headlines=("symbol_mi", "disagreement", "symbols_used"),
    scores=(("symbol_mi", "chance_mi"),),
)
_PLACES = replace(_LEXICON, settings=LearnSettings, trials=10, takes=("inputs",))
_GAMES = Experiment(
    headlines=(
        *("tipped", "tipping_time", "between_success", "within_success", "teacher_success"),
        *("convergence_time", "peak_words", "communicative_success"),
        *("success_among_all", "bosdis", "word_referent_mi"),
        *("same_object", "discriminative_success", "features"),
    ),
    scores=(
        ("tipped",),
        ("between_success",),
        ("teacher_success",),
        ("convergence_time",),
        ("communicative_success", "chance_success"),
        ("discriminative_success",),
    ),
)
_TOLD = Experiment(
    headlines=("arrived", "message_words", "collided"), picture="told_routes:guide_figure"
)

EXPERIMENTS: dict[str, Experiment] = {
    "learn": replace(
        _PLACES,
        takes=("inputs", "partner"),
        data="places.trial_data:of_inputs",
        trial="places.learn:trial",
        command="learn {files} {shared}",
        picture="places.words:words_figure",
    ),
    "routes": replace(
        _PLACES,
        takes=("inputs", "partner"),
        data="places.routes:trial_data",
        trial="places.routes:trial",
        command="learn {files} {first} --trials 1 -o words.h5\nroutes words.h5 {files}",
        headlines=("revisit_bits", "revisit_agreement", "route_success"),
        scores=(("revisit_bits",),),
        picture="places.route_map:route_figure",
    ),
    "table2": replace(
        _PLACES,
        defaults={"learner": "imitation"},
        trials=30,
        data="papers.fleischer_shapiro:table2_data",
        trial="papers.fleischer_shapiro:table2_trial",
        command="reproduce table2 {files} {shared}",
        beside_paper=published.table2,
        answer=published.table2_answer,
        paper=published.AUTHORS,
    ),
    "table1": replace(
        _LEXICON,
        settings=MeaningSettings,
        trials=100,
        trial="papers.abstract_meanings:trial",
        command="reproduce table1 --learner {learner} --spread {spread}",
        beside_paper=published.table1,
        answer=published.table1_answer,
        paper=published.AUTHORS,
    ),
    "figure1": replace(
        _LEXICON,
        settings=MeaningSettings,
        trials=100,
        command="reproduce figure1 --learner {last[learner]} {each[spread]}",
        beyond_command=published.other_learners,
        picture="lexicon_size:sizes_figure",
        chart="Information against the size of the lexicon",
        beside_paper=published.figure1,
        paper=published.AUTHORS,
    ),
    "play": replace(
        _GAMES,
        settings=GameSettings,
        takes=("world", "later", "graph"),
        data="population.stage:trial_data",
        trial="population.trial:trial",
        command="play {game} {files} {shared}",
        picture="games:overview_figure",
    ),
    OWN_GAME: Experiment(
        takes=("graph",),
        data="own.trial:trial_data",
        trial="own.trial:trial",
        command="play {game} {files} {shared}",
        headlines=("communicative_success",),
        picture="curves:curves_figure",
        open_ended=True,
    ),
    "guide": replace(
        _TOLD,
        settings=GuideSettings,
        trials=100,
        data="guiding.guide:trial_data",
        trial="guiding.guide:trial",
        command="guide {shared}",
        headlines=("arrived", "shuffled_arrived", "distance_arrived"),
        scores=(("arrived",),),
    ),
    "guided": _TOLD,
    "map": Experiment(
        settings=MapSettings,
        takes=("inputs",),
        data="maps.map:trial_data",
        trial="maps.map:trial",
        command="map {files} {shared}",
        seeded=False,
        headlines=("uncertainty_metres", "wall_conflict"),
        picture="floor:map_figure",
    ),
    "steels": replace(_GAMES, trials=20, command="reproduce steels", picture="games:steels_figure"),
    "concepts": replace(
        _GAMES,
        settings=ProtocolSettings,
        command="reproduce concepts {files} {shared}",
        headlines=("communicative_success", "coherence", "learning_time"),
        picture="games:concepts_figure",
        chart="Success on the objects held out",
        beside_paper=published.concepts,
    ),
    "live": replace(_GAMES, picture="sensor_traces:streams_figure"),
}
# Other names for the same.
EXPERIMENTS |= {"simulation": EXPERIMENTS["table1"], "replay": EXPERIMENTS["live"]}
EXPERIMENTS |= {g: replace(EXPERIMENTS["play"], defaults={"game": g}) for g in get_args(Game)}


def experiment_of(result: Result) -> Experiment:
    """Return the row of the experiment that made `result`, adjusted to what that result holds.

    A sweep gets only the headlines of the experiment that it swept, and an experiment without a row
    gets the headlines of all. For a user's own game, every measure is a headline. An interrupted
    run gets no comparison with a paper.
    """
    rows = list(EXPERIMENTS.values())
    if result.swept in EXPERIMENTS:
        rows = [EXPERIMENTS[result.swept]]
    headlines = tuple(name for row in rows for name in row.headlines)
    row = EXPERIMENTS.get(result.experiment, Experiment(headlines=headlines))
    if row.open_ended or result.swept == OWN_GAME:
        measures = dict.fromkeys(name for each in result.conditions for name in each.measures)
        row = replace(row, headlines=tuple(measures), open_ended=True)
    # A paper's table or chart needs all of its conditions.
    return replace(row, beside_paper=None, chart="") if result.unfinished else row


def answer_beside_paper(result: Result) -> list[str]:
    """Return sentences on how the main figures of `result` compare with its paper's.

    The list is empty if the run was interrupted, or if its experiment has no such summary.
    """
    if result.unfinished:
        return []
    return list(experiment_of(result).answer(result))


def beside_paper(result: Result) -> list[str]:
    """Return blocks of text with the figures of `result`, in the layout of its experiment's paper.

    Where they include the paper's values, a last line explains how differences are marked. The list
    is empty if the experiment has no such layout, or if the run was interrupted.
    """
    row = experiment_of(result)
    if not row.beside_paper:
        return []
    key = published.KEY if result.conditions[0].trials > 1 else published.NO_KEY
    return [*row.beside_paper(result.conditions), *([key] if row.paper else [])]
