"""Running one robot: stream, drive, show, and take it up again when it has been away."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from lexbridge.decoder import Samples
from lexbridge.driving import keyboard, monotony
from lexbridge.driving.corridor import Corridor
from lexbridge.driving.wheels import STILL, Driver, Efforts
from lexbridge.link import (
    NO_POWER,
    BoardCrashError,
    BoardResetError,
    Link,
    LinkError,
    LinkLostError,
)
from lexbridge.recorder.settings import SessionSettings

log = logging.getLogger(__name__)

REOPEN_SECONDS = 0.25
"""Between two tries to reach a robot that has gone away."""
BLIND_SECONDS = 0.5
"""The motors stop when no sample has come for this long, even if the robot still answers."""
MUTE_SECONDS = 10.0
MONOTONOUS = (
    f"the robot has been driven for {monotony.SECONDS} s, and its senses have not changed: "
    "check that it moves, and that its sensors are connected"
)
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Session:
    """`watch` is given each batch of samples, and `note` each thing that befalls the robot."""

    def __init__(
        self,
        link: Link,
        settings: SessionSettings,
        watch: Callable[[Samples], object] = lambda samples: None,
        note: Callable[..., object] = lambda **facts: None,
    ) -> None:
        self._link, self._settings, self._watch, self._note = link, settings, watch, note
        self._ending, self._powered = False, True
        self._monotony = monotony.Monotony(link.description)

    def run(self) -> None:
        """Until the time is up, or Ctrl-C. The robot is left standing still."""
        link, settings = self._link, self._settings
        if settings.seconds is None or settings.drive == "keyboard":
            getattr(link.port, "prefer_real_time", lambda: None)()
        with ExitStack() as stack:
            driver = self._driver(stack)
            stack.enter_context(hearing_signals(self._end))
            link.start(settings.rate)
            while not self._over():
                try:
                    self._stream(driver)
                except BoardCrashError:
                    raise
                except LinkError as error:
                    self._await_return(error)
                    if driver:
                        driver.restart()
            with suppress(LinkError):
                link.close()
            self._watch(link.take())

    def _over(self) -> bool:
        return self._ending or self._link.decoder.seconds >= (self._settings.seconds or math.inf)

    def _driver(self, stack: ExitStack) -> Driver | None:
        description, speed = self._link.description, self._settings.speed
        if self._settings.drive == "keyboard":
            keys = stack.enter_context(keyboard.terminal_keys())
            driver = keyboard.Keyboard(description, speed, keys)
            log.info(keyboard.HELP)
            return driver
        return Corridor(description, speed) if self._settings.drive == "corridor" else None

    def _stream(self, driver: Driver | None) -> None:
        """Until the session is over, or the link breaks."""
        link = self._link
        heard, in_force = link.clock(), STILL
        while not self._over():
            samples, wanted = link.poll(), in_force
            if len(samples.times):
                heard = link.clock()
                self._watch(samples)
                if in_force != STILL and self._monotony.begins(samples):
                    self._warn(MONOTONOUS)
                steered = self._steer(driver, samples) if driver else STILL
                self._ending |= steered is None
                wanted = steered or STILL
            elif link.clock() - heard > MUTE_SECONDS:
                raise BoardCrashError(f"the robot on {link.name} answers, but sends no samples")
            elif link.clock() - heard > BLIND_SECONDS:
                wanted = STILL
            if not link.powered:
                in_force = STILL
            elif wanted != in_force:
                left, right = in_force = wanted
                link.drive(left, right, wait=False)

    def _steer(self, driver: Driver, samples: Samples) -> Efforts | None:
        """Without power the driver is held at its start, where it still hears a key that quits."""
        powered = self._link.powered
        if self._powered and not powered:
            self._warn(f"the robot on {self._link.name} {NO_POWER}")
        if powered and not self._powered:
            log.info("the motors have power again")
        steered = driver.steer(samples)
        if not powered:
            driver.restart()
        self._powered = powered
        return steered

    def _warn(self, event: str) -> None:
        log.warning(event)
        self._note(event=event, frame=self._link.decoder.frames)

    def _await_return(self, error: LinkError) -> None:
        link, wait = self._link, self._settings.wait
        log.warning("%s; waiting up to %g s for it", error, wait)
        self._note(event=str(error), frame=link.decoder.frames)
        deadline = link.clock() + wait
        while not self._ending:
            tried = link.clock()
            with suppress(LinkLostError, BoardResetError):
                link.resume()
                log.info("the robot is back")
                self._note(event="the robot is back", frame=link.decoder.frames)
                return
            if link.clock() >= deadline:
                raise LinkLostError(f"{error}, and did not come back in {wait:g} s")
            time.sleep(max(tried + REOPEN_SECONDS - link.clock(), 0))

    def _end(self) -> None:
        if self._ending:
            raise KeyboardInterrupt
        self._ending = True


@contextmanager
def hearing_signals(end: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C calls `end`, so that a loop can stop between two reads, and drop no byte."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for name in ENDING_SIGNALS:
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                    before = signal.signal(number, lambda *_: end())
                    stack.callback(signal.signal, number, before)
        yield
