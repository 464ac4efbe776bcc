"""Any runs as one HTML page, which needs no other file, no network and no script.

A run is a `Result`, which holds an experiment's settings and measures, or the path of the HDF5 file
that stores one. A `Population` of agents can stand for a run too. Wherever a file is written,
`force` allows one that exists to be replaced.
"""

import html
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import jinja2
from matplotlib import style
from matplotlib.figure import Figure

from lexcore import __version__
from lexcore._utils import progress
from lexcore.errors import LexcoreError
from lexcore.games.population import Population
from lexcore.io.hdf5.results import load_result
from lexcore.io.output import PathLike, check_output, check_picture, replacing
from lexcore.parallel.checkpoint import journal_path
from lexcore.plotting.entries import spoken
from lexcore.plotting.glossary import heading, term, terms_for, written
from lexcore.report.plots.style import Plot, data_url, save_figure
from lexcore.report.sections import Section, comparisons_of
from lexcore.result import Result

MAX_RUNS = 100
MAX_ROWS = 500  # The most conditions that a table lists.
MAX_FAILURES = 30  # The most causes of failed trials that are listed.
MATPLOTLIB_STYLE: list[Any] = [
    "default",
    {"font.size": 9, "axes.edgecolor": "0.45", "pdf.fonttype": 42},
]
"""A page's figures have this style, whichever one the user has set."""

Run = Result | PathLike
Given = Run | Population


class Page:
    """A report on `runs`, which are given by name. It shows itself in a notebook."""

    def __init__(self, runs: Mapping[str, Result], title: str) -> None:
        """Make a section of the page for each of the `runs`, and the plots that compare them.

        `runs` maps the name to show to each result, and `title` is the page's heading.
        """
        self.title = title
        self._sections = []
        with style.context(MATPLOTLIB_STYLE), progress.shown() as bar:
            for name, result in runs.items():
                self._sections.append(Section(name, result))
                bar("runs", len(self._sections), len(runs))
            self._comparisons = list(comparisons_of(self._sections))

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The Matplotlib figures in the order of the page, by names that suit files."""
        return {name: plot.figure for name, plot in self._plots.items()}

    @cached_property
    def _plots(self) -> dict[str, Plot]:
        """Every plot with its title, by a numbered name such as "01-learn-the-dictionary"."""
        titled = [(f"all {each.plot.title}", each.plot) for each in self._comparisons]
        for each in self._sections:
            titled += [(f"{each.name} {of} {plot.title}", plot) for of, plot in each.all_plots()]
        return {
            "-".join(re.findall("[a-z0-9]+", f"{number:02} {title}".lower()))[:120]: plot
            for number, (title, plot) in enumerate(titled, 1)
        }

    @cached_property
    def html(self) -> str:
        """The whole page as text, with its figures embedded."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("lexcore.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters.update(heading=heading, spoken=spoken, term=term)
        templates.globals.update(written=written, nan=float("nan"))
        templates.filters["around_commands"] = re.compile("`(lexcore [^`]+)`").split
        with style.context(MATPLOTLIB_STYLE):
            templates.globals["urls"] = dict(self._data_urls())
        measures = dict.fromkeys(name for each in self._sections for name in each.measures)
        return templates.get_template("page.html").render(
            title=self.title,
            sections=self._sections,
            comparisons=self._comparisons,
            measures=measures,
            terms=terms_for(measures),
            max_rows=MAX_ROWS,
            max_failures=MAX_FAILURES,
            version=__version__,
        )

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the page to an .html file. An existing file is replaced only with `force`."""
        check_page(path, force)
        with replacing(path, force) as temporary:
            temporary.write_text(self.html, "utf-8", "replace")

    def save_figures(
        self, folder: PathLike, format: Literal["svg", "pdf", "png"] = "svg", force: bool = False
    ) -> list[Path]:
        """Write each figure with its title into `folder`, and return the files' paths.

        The folder is made if need be. `format` is the files' type, and the ending of their names.
        Without `force`, none is written if any of the files exists.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = [Path(folder, f"{name}.{format}") for name in self.figures]
        for path in paths:
            check_picture(path, force)
        with style.context(MATPLOTLIB_STYLE), progress.shown() as bar:
            for done, (path, plot) in enumerate(zip(paths, self._plots.values(), strict=True)):
                save_figure(plot.figure, path, force, plot.title)
                bar("figures", done + 1, len(paths))
        return paths

    def __repr__(self) -> str:
        """Return the page's title, with its numbers of runs and figures."""
        return f"Page({self.title!r}, runs={len(self._sections)}, figures={len(self.figures)})"

    def _repr_html_(self) -> str:
        """Return the page in a sandboxed frame, for a notebook."""
        # Without a base of its own, the page's links would lead to the notebook's address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        frame = "width: 100%; height: 80vh; border: 0"
        return f'<iframe sandbox style="{frame}" srcdoc="{html.escape(page)}"></iframe>'

    def _data_urls(self) -> Iterator[tuple[Figure, str]]:
        """Yield each figure with its image as a data URL, while a progress bar is shown."""
        with progress.shown() as bar:
            for done, figure in enumerate(self.figures.values(), 1):
                yield figure, data_url(figure)
                bar("figures", done, len(self.figures))


def report_page(*runs: Given | Sequence[Given] | Mapping[Any, Given], title: str = "") -> Page:
    """A report on results or files that hold them: alone, in lists, or under names of your own.

    Parameters
    ----------
    *runs : Result, Population, path, list of those, or mapping from names to them
        At most 100 in all.
    title : str
        The page's heading. By default it is "Do the words carry information?".

    Returns
    -------
    Page
        It has `save`, `save_figures`, `html` and `figures`, and shows itself in a notebook.

    Examples
    --------
    >>> import lexcore
    >>> page = report_page({"five agents": lexcore.play("naming", agents=5)}, title="Names")
    >>> "five agents" in page.html
    True
    """
    named = list(_named_runs(runs))
    if not 0 < len(named) <= MAX_RUNS:
        raise LexcoreError(f"a report takes 1 to {MAX_RUNS} runs, not {len(named):,}")
    files = Counter(Path(run).name for _, run in named if not isinstance(run, Result))
    results: dict[str, Result] = {}
    for given, run in named:
        if isinstance(run, Result):
            name = given or run.experiment
            result = run
        else:
            file_name = Path(run).name
            name = given or (file_name if files[file_name] == 1 else str(run))
            result = _load_finished(run)
        if name in results:
            name = f"{name} ({len(results) + 1})"
        results[name] = result
    return Page(results, title or "Do the words carry information?")


def check_page(path: PathLike, force: bool = False) -> None:
    """Raise a `LexcoreError` unless a page can be written at `path`. No file is left behind.

    The name must end in .html or .htm, even with `force`, so that a slip cannot overwrite a stored
    run. Also refused are a file that exists, unless `force` is true; a folder, a device or a pipe;
    and a path whose folder is missing or cannot be written to.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise LexcoreError(f"cannot write a page to {path}: end its name in .html")
    check_output(path, force)


def _named_runs(runs: object, name: str = "") -> Iterator[tuple[str, Run]]:
    """Flatten any nesting of lists and mappings into pairs of a name and a run.

    A run takes its mapping's key as its name, and otherwise `name`, which may be empty.

    A `Population` becomes a result, by default under the name "population". Anything else that is
    neither a result nor a path is refused.
    """
    if isinstance(runs, Result | str | os.PathLike):
        yield name, runs
    elif isinstance(runs, Population):
        yield name or "population", runs.to_result()
    elif isinstance(runs, Mapping):
        for key, each in runs.items():
            yield from _named_runs(each, str(key))
    elif isinstance(runs, list | tuple):
        for each in runs:
            yield from _named_runs(each, name)
    else:
        raise LexcoreError(f"a report takes results or their files, not a {type(runs).__name__}")


def _load_finished(path: PathLike) -> Result:
    """Load the run in the HDF5 file at `path`.

    A run under way keeps its finished trials in a journal beside that path. If only the journal
    exists, the error says that the run has not finished.
    """
    if not Path(path).exists() and journal_path(path).exists():
        raise LexcoreError(f"{path} is a run that has not finished; its command resumes it")
    return load_result(path)
