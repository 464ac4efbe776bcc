"""Two robots learn words and drive told routes. The log keeps each that was finished.

A `journal` is the append-only file of the robots' bytes and the host's notes, from which the HDF5
log is made. `earlier` is what an earlier run has left: a vocabulary of words, or the drives of a
lesson that was cut short, or nothing. `settings` holds the command's options, such as the number of
`routes` and of `symbols`, the words to be learned.
"""

from contextlib import ExitStack
from dataclasses import replace

from numpy.random import SeedSequence

from lexbridge.guiding.earlier import Earlier, read_earlier
from lexbridge.guiding.notes import note_arrays
from lexbridge.guiding.pair import RATE, LinkedPair, warm_up
from lexbridge.guiding.settings import GuidingSettings
from lexbridge.guiding.virtual import virtual_setup
from lexbridge.link import Link
from lexbridge.live.placement import Port, virtual_urls
from lexbridge.owner import Owner
from lexbridge.recorder.journal import Journal
from lexbridge.recorder.recovery import Summary
from lexbridge.recorder.run import connect_all, journalled
from lexbridge.terminal import Terminal
from lexbridge.wheels import check_drivable
from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.guiding.logged import METHOD, specs_of
from lexcore.experiments.guiding.protocol import check_fit
from lexcore.io.guard import spare_inputs
from lexcore.io.output import PathLike

SONAR_CONE_DEGREES = 15.0
"""The width of beam that a real robot's range sensors are taken to have."""


def guide(
    leader: Port,
    follower: Port,
    output: PathLike,
    settings: GuidingSettings = GuidingSettings(),
    *,
    words: PathLike | None = None,
    force: bool = False,
    command: str = "",
) -> Summary:
    """Let two robots learn words, and then tell and drive routes, until done or Ctrl-C.

    Parameters
    ----------
    leader, follower : str or serial.Serial
        Their ports. Both may be "sim://".
    output : str or Path
        The log to write, as HDF5.
    settings : GuidingSettings
        The length of the lesson, the number of routes, and who drives.
    words : str or Path, optional
        An earlier log of these robots, whose words take the place of the lesson. If its lesson was
        cut short, this one goes on from there. It may also be a result of `lexcore.guide` for
        such bodies.
    force : bool
        Whether to replace a file that exists.
    command : str
        The command line to store with the result.

    Returns
    -------
    Summary
        The file's `path`, `frames`, `lost_frames`, `gaps` and `seconds`, and its `routes`.

    Examples
    --------
    >>> from lexbridge.guiding.run import guide
    >>> from lexbridge.guiding.settings import GuidingSettings
    >>> brief = GuidingSettings(lesson_metres=20, shortest=5, longest=8)
    >>> guide("sim://", "sim://sonar5", "told.h5", brief).routes
    1
    """
    urls = virtual_urls([leader, follower])
    if settings.changes is not None and not urls:
        raise LexcoreError(OptionName("changes"), " is for virtual robots, on sim://")
    earlier = Earlier()
    if words:
        spare_inputs(output, words)
        earlier = read_earlier(words)
    settings = _with_symbols_of(earlier, settings)

    def run(journal: Journal, links: list[Link]) -> None:
        """Connect to the robots, adding their links to `links`, and drive into the `journal`."""
        with ExitStack() as stack:
            # Connect, and refuse what cannot work before anything moves.
            terminal = Terminal(stack)
            owner = Owner(terminal, "guiding real robots")
            virtual = virtual_setup(urls, settings, settings.seed) if urls else None
            ports: list[Port] = [*virtual.ports] if virtual else [leader, follower]  # type: ignore[list-item]
            connect_all(ports, journal, links, stack)
            cones = virtual.cones if virtual else [SONAR_CONE_DEGREES] * 2
            setup = {
                "settings": settings.as_dict(),
                "seed": settings.seed,
                "method": METHOD,
                "cones": cones if settings.cone is None else [settings.cone] * 2,
                "robots": [link.description.model_dump() for link in links],
            }
            specs = specs_of(setup)
            for link, spec in zip(links, specs, strict=True):
                check_fit(spec, f"the robot on {link.name}")
                check_drivable(link.description)
            earlier.check_alike(specs, [link.name for link in links])
            if not virtual:
                owner.check_present()
            if "keyboard" in (settings.drive, settings.lesson_drive):
                terminal.keys()  # Without a terminal, it fails now and not after the lesson.

            for spec in specs:
                warm_up(spec)
            for link in links:
                link.prepare_to_drive()
                link.start(RATE)
                while not link.decoder.frames:
                    link.poll()
            journal.note(guide="setup", command=command, setup=setup)
            environment = virtual.environment if virtual else owner
            pair = LinkedPair(links, specs, environment, settings, terminal, journal)
            with pair.stop.listening():
                _learn_and_tell(pair, earlier, settings, journal)

    return journalled(run, output, force)


def _learn_and_tell(
    pair: LinkedPair, earlier: Earlier, settings: GuidingSettings, journal: Journal
) -> None:
    """Hold the lesson, unless `earlier` has words already, and then tell each of the routes.

    `pair` is the connected leader and follower. The words, and any earlier drives that the lesson
    goes on from, are noted in the `journal`.
    """
    # A lesson that goes on must not drive the same routes again.
    lesson, routes = SeedSequence([settings.seed, round(earlier.lesson.metres * 10)]).spawn(2)
    if earlier.lesson.metres:
        note_arrays(journal, "earlier", earlier.lesson.arrays())
    vocabulary = earlier.vocabulary or pair.learn(earlier.lesson, lesson)
    note_arrays(journal, "words", vocabulary.arrays())
    for number, seed in enumerate(routes.spawn(settings.routes)):
        pair.route(number, vocabulary, seed)


def _with_symbols_of(earlier: Earlier, settings: GuidingSettings) -> GuidingSettings:
    """Return the settings with `symbols` set to the number of words that `earlier` has, if any.

    It is an error if the user has asked for another number.
    """
    if not earlier.vocabulary:
        return settings
    symbols = len(earlier.vocabulary.lexicons[0].sides)
    if settings.symbols not in (symbols, GuidingSettings.symbols):
        parts = (
            OptionName("words"),
            f" has {symbols} words already: leave out ",
            OptionName("symbols"),
        )
        raise LexcoreError(*parts)
    return replace(settings, symbols=symbols)
