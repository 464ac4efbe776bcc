"""Recording a robot: everything goes to a journal first, and the HDF5 file is made from that.

A journal is the append-only file of all that a robot sent, and of the host's notes. A `port` is a
serial device, an address such as sim://, or an open port, and a `Link` is the connection to the
robot there. `settings` says how long and how fast to sample, and what drives the robot. `force`
allows an existing file to be replaced. A `Summary` has a finished file's path, and its counts of
frames, losses and seconds.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

import serial

from lexbridge.decoder import Samples
from lexbridge.link import Link
from lexbridge.recorder.journal import Journal, JournalError, is_in_use, journal_of, partner_of
from lexbridge.recorder.recovery import Summary, finish, recovery_advice
from lexbridge.recorder.session import Session
from lexbridge.recorder.settings import SessionSettings
from lexbridge.recorder.transcript import timestamp
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike, check_output

log = logging.getLogger(__name__)


def record(
    port: str | serial.Serial,
    output: PathLike,
    settings: SessionSettings = SessionSettings(),
    force: bool = False,
) -> Summary:
    """Record until the time is up, or Ctrl-C. If the robot fails, its frames are written first.

    Parameters
    ----------
    port : str or serial.Serial
        A device, a pyserial URL, "sim://" for a virtual robot, or an open port.
    output : str or Path
        The HDF5 file to write.
    settings : SessionSettings
        How long and how fast to sample, and what drives the robot.
    force : bool
        Whether to replace a file that exists.

    Returns
    -------
    Summary
        The file's `path`, `frames`, `lost_frames`, `gaps` and `seconds`.

    Examples
    --------
    >>> from lexbridge.recorder import SessionSettings, record
    >>> record("sim://", "still.h5", SessionSettings(seconds=1)).lost_frames
    0
    >>> "range_front" in lexcore.read("still.h5").channels
    True
    """

    def run(journal: Journal, links: list[Link]) -> None:
        """Connect to the robot, adding its link to `links`, and record into the `journal`."""
        journal.note(session=settings.as_dict())
        with connect(port, journal) as link, _showing(link) as watch:
            links.append(link)
            Session(link, settings, watch, journal.note).run()

    return journalled(run, output, force)


@contextmanager
def connect(port: str | serial.Serial, journal: Journal) -> Iterator[Link]:
    """Yield an open link to the robot on `port`, and close it when the block ends.

    The port's name, the robot's description and every byte that it sends go into `journal`.
    """
    with Link(port, journal.received) as link:
        journal.note(port=link.name)
        journal.note_robot(link.description)
        yield link


def connect_all(
    ports: Sequence[str | serial.Serial], first: Journal, links: list[Link], stack: ExitStack
) -> None:
    """Open a link to each of one or two ports, and append it to `links`. `stack` closes them.

    The first robot's bytes go into the journal `first`, and a second robot gets its own.
    """
    for number, port in enumerate(ports):
        journal = stack.enter_context(Journal(partner_of(first.path))) if number else first
        links.append(stack.enter_context(connect(port, journal)))
    if len(links) > len({link.name for link in links}):
        for link, place in zip(links, ("first", "second"), strict=True):
            link.name = f"the {place} {link.name}"


def journalled(
    run: Callable[[Journal, list[Link]], None], output: PathLike, force: bool
) -> Summary:
    """Call `run` with a new journal, and make the HDF5 file `output` from that, however it ends.

    `run` is also given an empty list, to which it must append the links that it opens. `force`
    allows an existing file to be replaced. An error of `run` is raised after the file is written.

    No file is made if no frame arrived, or if the journal itself could not be written. An `output`
    that has a journal already is refused.

    Returns the summary of the file.
    """
    output, path = Path(output), journal_of(output)
    if path.exists():
        if is_in_use(path):
            raise LexcoreError(
                f"{output} is being recorded by another lexbridge; name another file"
            )
        raise LexcoreError(f"{path} is an unfinished recording: run lexbridge recover {output}")
    check_output(output, force)
    links: list[Link] = []
    failure = None
    journal = Journal(path)
    try:
        with journal:
            journal.note(started=timestamp(time.time()))
            try:
                run(journal, links)
            except (LexcoreError, OSError) as error:
                journal.note(event=str(error), frame=links[0].decoder.frames if links else 0)
                raise
    except (LexcoreError, OSError, KeyboardInterrupt) as error:
        failure = error
    finally:
        empty = not (links and links[0].decoder.frames)
        if empty:
            path.unlink()
            partner_of(path).unlink(missing_ok=True)
    if empty:
        raise failure or LexcoreError("no frame arrived, so there is no recording")
    if isinstance(failure, JournalError):
        raise LexcoreError(f"{failure}; {recovery_advice(path)}")
    summary = _finish_or_advise(path, output, force)
    if isinstance(failure, LexcoreError | OSError):
        raise LexcoreError(f"{failure}; wrote {summary}") from failure
    return summary


def _finish_or_advise(journal: Path, output: Path, force: bool) -> Summary:
    """Make the file `output` from the `journal`, and return its summary.

    If `output` can no longer be written, or Ctrl-C interrupts, the user is told how to recover the
    recording, and the error is raised.
    """
    try:
        check_output(output, force)
    except LexcoreError as error:  # Another program took the name, or the folder, meanwhile.
        cure = f"the recording is safe: run lexbridge recover {journal} -o FILE.h5"
        raise LexcoreError(error, f"; {cure}") from None
    try:
        return finish(journal, output, force)
    except KeyboardInterrupt:
        log.warning("the recording is safe: finish it with lexbridge recover %s", output)
        raise


def monitor(port: str | serial.Serial, settings: SessionSettings = SessionSettings()) -> None:
    """Run the robot on `port` as `settings` say, show its values, and store none.

    A terminal gets a live table, and a pipe a line for each of the robot's seconds.
    """
    from lexbridge.recorder.display import drawing, printing

    showing = drawing if sys.stdout.isatty() and sys.stderr.isatty() else printing
    with Link(port) as link, showing(link) as watch:
        Session(link, settings, watch).run()


def _showing(link: Link) -> AbstractContextManager[Callable[[Samples], None]]:
    """Return a context that yields a function which shows each batch of the link's samples.

    Without a terminal the function does nothing, and nothing that draws is imported.
    """
    if not sys.stderr.isatty():
        return nullcontext(lambda samples: None)
    from lexbridge.recorder.display import drawing

    return drawing(link)
