"""What any experiment gives, so that storage, tables, sweeps and reports are written once.

A `Condition` is one choice of settings with all its trials. A measure is a number that each trial
gives, and an `Estimate` is its mean over the trials with the standard error.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lexcore import __version__
from lexcore.condition import Condition as Condition
from lexcore.condition import Estimate
from lexcore.condition import Trial as Trial
from lexcore.errors import LexcoreError
from lexcore.plotting.tables import format_table as format_table
from lexcore.plotting.tables import labelled_rows, notes
from lexcore.recording import Source

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MAX_SHOWN = 60  # Rows in a notebook.


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result:
    """What any experiment gives. `result[measure]` is the first condition's mean and its error.

    Parameters
    ----------
    experiment : str
        The name of its row in the registry, or "sweep".
    conditions : tuple of Condition
        The main one comes first, and its baselines follow.
    seed : int
    inputs : tuple of Source
        Each file's name and checksum, its role, and how it was read.
    from_python : tuple of str
        What no file or command holds, such as "inputs", "world", "scenes" or "learner".
    verdict : tuple of str
        What the numbers mean, in plain sentences.
    command : str
        The command line that made it, if one did.
    version : str
        Of lexcore.
    unfinished : bool
        Whether it was interrupted, and holds only the trials that had finished.

    Examples
    --------
    >>> import lexcore
    >>> result = lexcore.play("naming", agents=5, games=1000, trials=3)
    >>> result["converged"], result.conditions[0].measures["peak_words"].shape
    (Estimate(mean=1.0, sem=0.0), (3,))
    """

    experiment: str
    conditions: tuple[Condition, ...]
    seed: int
    inputs: tuple[Source, ...] = ()
    from_python: tuple[str, ...] = ()
    verdict: tuple[str, ...] = ()
    command: str = ""
    version: str = __version__
    unfinished: bool = False

    @property
    def swept(self) -> str:
        """For a sweep, the experiment that it ran. Otherwise it is empty."""
        return str(self.conditions[0].settings.get("experiment", "")) if self.conditions else ""

    def __getitem__(self, measure: str) -> Estimate:
        """Return the named `measure`'s mean and standard error in the first, main condition."""
        return self.conditions[0][measure]

    def rows(self) -> list[dict[str, Any]]:
        """Settings and measures for each condition, as `--json` prints them."""
        return [
            {
                "settings": dict(condition.settings),
                "measures": {name: _plain(condition[name]) for name in condition.measures},
            }
            for condition in self.conditions
        ]

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each trial, and a column for each setting and measure."""
        import pandas as pd

        counts = [each.trials for each in self.conditions]
        settings = pd.DataFrame([dict(each.settings) for each in self.conditions])
        columns = {"trial": np.concatenate([np.arange(count) for count in counts])}
        for name in self._measures():
            parts = [c.measures.get(name, np.full(c.trials, np.nan)) for c in self.conditions]
            columns[name] = np.concatenate(parts)
        repeated = settings.iloc[np.repeat(range(len(counts)), counts)].reset_index(drop=True)
        return repeated.rename(columns={n: f"{n}_setting" for n in columns}).assign(**columns)

    def curves(self) -> "pd.DataFrame":
        """Every trial's curves, with a row for each point.

        Returns
        -------
        DataFrame
            The settings that tell the conditions apart, `trial`, `game`, and the measures. A
            learner's curve has `step` in place of `game`.

        Examples
        --------
        >>> curves = lexcore.play("naming", games=1000, trials=3).curves()
        >>> curves[curves["game"] == 1000]["communicative_success"].tolist()
        [1.0, 1.0, 1.0]
        """
        import pandas as pd

        tables = [(each, pd.DataFrame(dict(each.all_curves()))) for each in self.conditions]
        tables = [(each, table) for each, table in tables if len(table)]
        if not tables:
            raise LexcoreError(f"this run of {self.swept or self.experiment} has no curves")
        points = pd.concat([table for _, table in tables], ignore_index=True)

        # Each point gets the settings of its condition, in columns that clash with no measure.
        varied = self.varied()
        settings = pd.DataFrame([[each.settings.get(n) for n in varied] for each, _ in tables])
        settings.columns = [f"{n}_setting" if n in points else n for n in varied]
        condition_of_point = np.repeat(range(len(tables)), [len(table) for _, table in tables])
        return settings.iloc[condition_of_point].reset_index(drop=True).join(points)

    def plot(self, measure: str | None = None, **options: Any) -> "Figure":
        """Each condition's mean, with its 95% confidence band. `lexcore.plot` has the options.

        `measure` names the curve to draw, and None leaves that choice to `lexcore.plot`. The result
        is a Matplotlib figure.

        Examples
        --------
        >>> lexcore.play("naming", trials=5).plot().savefig("success.pdf")
        """
        from lexcore.plotting.paper import plot

        return plot(self, measure, **options)

    def varied(self) -> list[str]:
        """The settings that tell the conditions apart."""
        names = dict.fromkeys(name for each in self.conditions for name in each.settings)
        return [n for n in names if len({each.settings.get(n) for each in self.conditions}) > 1]

    def table(self) -> list[list[str]]:
        """A header, then a row for each condition: its varied settings and its measures."""
        varied, names = self.varied(), self._measures()
        rows = [
            [str(each.settings.get(name, "-")) for name in varied]
            + [str(each[name]) if name in each.measures else "-" for name in names]
            for each in self.conditions
        ]
        return [varied + names, *rows]

    def __repr__(self) -> str:
        """The verdict, then a table of the measures, and then notes that explain the table."""
        table = format_table(labelled_rows(self.conditions, self.varied(), self._measures()))
        footnotes = "\n".join(notes(self.conditions, self._measures()))
        return "\n\n".join(filter(None, [*self.verdict, table, footnotes]))

    def _repr_html_(self) -> str:
        """What a notebook shows: the verdict, the table and its notes, as HTML."""
        import html

        import pandas as pd

        def paragraphs(lines: Iterable[str]) -> str:
            """Each of the `lines` as an HTML paragraph, with its text escaped."""
            return "".join(f"<p>{html.escape(line)}</p>" for line in lines)

        rows = pd.DataFrame(labelled_rows(self.conditions, self.varied(), self._measures()))
        table: str = rows.to_html(index=False, header=False, max_rows=MAX_SHOWN, border=0)
        footnotes = notes(self.conditions, self._measures())
        return paragraphs(self.verdict) + table + paragraphs(footnotes)

    def _measures(self) -> list[str]:
        """The names of the measures that any condition has, in their order."""
        return list(dict.fromkeys(name for each in self.conditions for name in each.measures))


def _plain(estimate: Estimate) -> dict[str, float | None]:
    """Return `estimate` as {"mean": ..., "sem": ...} for JSON, with None in place of NaN."""
    return {key: None if math.isnan(value) else value for key, value in estimate._asdict().items()}
