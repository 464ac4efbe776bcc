"""Running one robot: stream, drive, show, and take it up again when it has been away.

A `link` is the connection to the robot's board. `settings` gives the `seconds` to run for, the
`rate` in samples a second, what is to `drive` the robot, its `speed` in metres a second, and the
seconds to `wait` for a robot that is away. A behaviour turns observations into velocities:
`Corridor` drives by itself, and `Keyboard` obeys a person. `Samples` is a batch of readings, with a
row for each frame.
"""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from lexbridge.decoder import Samples
from lexbridge.interrupts import StopRequest
from lexbridge.link import (
    NO_POWER,
    BoardCrashError,
    BoardResetError,
    Link,
    LinkError,
    LinkLostError,
)
from lexbridge.recorder import monotony
from lexbridge.recorder.settings import SessionSettings
from lexbridge.robot import STAIRS_WARNING, driven_robot
from lexbridge.terminal import terminal_keys
from lexbridge.wheels import check_drivable
from lexcore.driving.corridor import Corridor
from lexcore.driving.keyboard import Keyboard
from lexcore.driving.loop import STILL, Driver, SilenceError

log = logging.getLogger(__name__)

REOPEN_SECONDS = 0.25
"""The time between two tries to reach a robot that has gone away."""
NO_SAMPLE_SECONDS = 10.0
"""How long a robot may answer commands and yet send no sample."""
MONOTONY_WARNING = (
    f"the robot has been driven for {monotony.CONFIG.steady_seconds} s or more, and its senses "
    "have not changed: check that it moves, and that its sensors are connected"
)
HOW_TO_DRIVE = "hold the arrows or W A S D to drive; space stops, Q ends the recording"


class Session:
    """Streams from one robot, and drives it if the settings say so.

    `watch` is called with each batch of samples. `note` is called with the keywords `event` and
    `frame` for each thing that befalls the robot, such as a lost link.
    """

    def __init__(
        self,
        link: Link,
        settings: SessionSettings,
        watch: Callable[[Samples], object] = lambda samples: None,
        note: Callable[..., object] = lambda **facts: None,
    ) -> None:
        self._link = link
        self._settings = settings
        self._watch = watch
        self._note = note
        self._stop = StopRequest()
        self._powered = True
        self._monotony = monotony.Monotony(link.description)
        self._robot = driven_robot(link, settings.speed, self._on_samples)
        self._driver = Driver(self._robot, f"the robot on {link.name}", NO_SAMPLE_SECONDS)
        self._behaviour: Corridor | Keyboard | None = None

    def run(self) -> None:
        """Run until the time is up, or Ctrl-C. The robot is left standing still.

        After a lost link or a reset, it waits for the robot and goes on. A crash of the firmware,
        or a robot that answers but sends no samples, raises `BoardCrashError`.
        """
        link, settings = self._link, self._settings
        if settings.seconds is None or settings.drive == "keyboard":
            getattr(link.port, "prefer_real_time", lambda: None)()
        with ExitStack() as stack:
            self._behaviour = self._chosen_behaviour(stack)
            stack.enter_context(self._stop.listening())
            link.start(settings.rate)
            while not self._is_over():
                try:
                    if self._behaviour:
                        self._driver.step(self._behaviour)
                        if not (link.powered and self._powered):
                            self._watch_power()
                    else:
                        self._listen()
                except SilenceError:
                    mute = f"the robot on {link.name} answers, but sends no samples"
                    raise BoardCrashError(mute) from None
                except BoardCrashError:
                    raise
                except LinkError as error:
                    self._await_return(error)
                    self._restart()
            with suppress(LinkError):
                link.close()
            self._watch(link.take())

    def _is_over(self) -> bool:
        """Return whether the time is up, the user has asked to stop, or the driving has ended."""
        time_is_up = self._link.decoder.seconds >= (self._settings.seconds or math.inf)
        return time_is_up or self._stop.made or self._driver.finished

    def _chosen_behaviour(self, stack: ExitStack) -> Corridor | Keyboard | None:
        """Return the behaviour that `settings.drive` names, or None if nothing is to drive.

        A robot that is to be driven is first checked and prepared. If the keyboard drives, the
        terminal is taken over until the exit `stack` is left.
        """
        if self._settings.drive == "none":
            return None
        check_drivable(self._link.description)
        if self._settings.drive == "corridor" and not self._link.name.startswith("sim:"):
            log.warning(STAIRS_WARNING)
        self._link.prepare_to_drive()
        if self._settings.drive == "corridor":
            return Corridor(self._robot.spec, self._driver.motion)
        keyboard = Keyboard(self._robot.spec, stack.enter_context(terminal_keys()))
        log.info(HOW_TO_DRIVE)
        return keyboard

    def _listen(self) -> None:
        """Wait for the next batch of samples from a robot that is not driven, and `watch` it.

        It returns early if the user asks to stop, and raises `SilenceError` after
        `NO_SAMPLE_SECONDS`.
        """
        link = self._link
        began = link.clock()
        samples = link.poll()
        while not len(samples.times):
            if self._stop.made:
                return
            if link.clock() - began > NO_SAMPLE_SECONDS:
                raise SilenceError(f"the robot on {link.name} has stopped sending samples")
            samples = link.poll()
        self._watch(samples)

    def _on_samples(self, samples: Samples) -> None:
        """Pass a batch of samples to `watch`, and warn if driving does not change the readings."""
        self._watch(samples)
        if self._driver.motion.commanded == STILL:
            return
        became_monotonous = self._monotony.begins(samples)
        if became_monotonous:
            self._warn(MONOTONY_WARNING)

    def _watch_power(self) -> None:
        """Report when the motors lose or regain power.

        Without power the behaviour is held at its start, where it can still be quit.
        """
        powered = self._link.powered
        if self._powered and not powered:
            self._warn(f"the robot on {self._link.name} {NO_POWER}")
        if powered and not self._powered:
            log.info("the motors have power again")
        if not powered:
            self._restart()
        self._powered = powered

    def _restart(self) -> None:
        """Stop the robot, and make its controller and its behaviour begin afresh."""
        self._robot.restart()
        self._driver.stop()
        if self._behaviour:
            self._behaviour.restart()

    def _warn(self, event: str) -> None:
        """Show a warning, and note it with the number of the present frame."""
        log.warning(event)
        self._note(event=event, frame=self._link.decoder.frames)

    def _await_return(self, error: LinkError) -> None:
        """After the link's `error`, try to resume it for up to `settings.wait` seconds, or fail.

        The seconds are by the link's clock, which is simulated for a virtual robot. A request to
        stop ends the wait without an error.
        """
        link, wait = self._link, self._settings.wait
        log.warning("%s; waiting up to %g s for it", error, wait)
        self._note(event=str(error), frame=link.decoder.frames)
        deadline = link.clock() + wait
        while not self._stop.made:
            tried = link.clock()
            with suppress(LinkLostError, BoardResetError):
                link.resume()
                log.info("the robot is back")
                self._note(event="the robot is back", frame=link.decoder.frames)
                return
            if link.clock() >= deadline:
                raise LinkLostError(f"{error}, and did not come back in {wait:g} s")
            time.sleep(max(tried + REOPEN_SECONDS - link.clock(), 0))
