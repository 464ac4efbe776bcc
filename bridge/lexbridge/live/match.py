"""The course of each game between robots: turn, look, point, speak, and face each other again.

Each robot turns once on the spot, and the sources of light that it sees are its objects. The
speaker points at the topic by turning toward it with its infrared beacon on.

A `Round` records one such turn and its game: each robot's objects with their bearings in radians,
which robot is the `speaker`, the index of its `topic`, and the index of the hearer's object that
was `pointed` at. Either index is NONE if there is no such object. A `Story` tells one finished
game. Robots are numbered 0 and 1.

The referee's `sightings` have a pair for each robot, from its latest turn. The first is its
*panorama*: the `bearings` of the sources, and the `circle`, which is the radians that its odometry
counted in one true turn, or NaN if that is unknown. The second is the bearing at which the turn
began. Bearings are in radians to the left of the partner.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import numpy as np

from lexbridge.interrupts import StopRequest
from lexbridge.link import Link
from lexbridge.live.game_log import note_commands, note_round
from lexbridge.live.placement import VirtualArena
from lexbridge.live.player import Player
from lexbridge.live.settings import MatchSettings
from lexbridge.recorder.journal import Journal
from lexcore.environment import Environment
from lexcore.errors import LexcoreError
from lexcore.experiments.robots.scenes import Referee
from lexcore.games.log import RECORD
from lexcore.games.trace import Story
from lexcore.games.worlds import NONE
from lexcore.io.hdf5.live_games import Round
from lexcore.perception.panorama.pointing import DARK_ROWS

SETTLING_SECONDS = 0.2
"""The time for a robot to come to rest, or for a beacon to be seen."""
MAX_FAILURES = 5
"""So many turns in a row that show nothing, or gestures that are not seen, end the match."""
MAX_FAILURES_AT_NEW_PLACES = 100
"""The limit if the robots are moved after every round: from some places no source stands out."""


class Match:
    """Moves one or two robots through their games, and notes each round in the `journal`.

    The `referee` turns their samples into objects and holds the agents. The `environment` puts the
    robots down at new places.

    `links` are the connections to the robots' boards. `settings` gives their samples a second, and
    the degrees a second at which they turn.
    """

    def __init__(
        self,
        links: Sequence[Link],
        settings: MatchSettings,
        referee: Referee,
        environment: Environment,
        journal: Journal,
    ) -> None:
        self._rate = settings.rate
        speed = math.radians(settings.turn_speed)
        self._commands: list[int] = []
        self._players = [Player(link, n, speed, self._commands) for n, link in enumerate(links)]
        self._referee = referee
        self._environment = environment
        self._journal = journal
        self._arena = environment.arena if isinstance(environment, VirtualArena) else None
        self._stop = StopRequest()
        self._failures: dict[str, int] = {}
        self._turns: list[tuple[float, float]] = []
        """Each robot's heading by odometry before its latest look, and the turn, in radians."""

    def start(self, stack: ExitStack) -> None:
        """Wait for each robot's first sample. Both are stopped when `stack` is left."""
        stack.callback(note_commands, self._journal, self._commands)
        for player in self._players:
            player.start(self._rate)
        for player in self._players:
            stack.callback(player.halt)
            while not player.rows:
                player.poll()

    def run(self, games: int, move_every: int, show: Callable[[Story], None]) -> None:
        """Play so many `games`, and call `show` with each. Ctrl-C drops the game under way.

        The robots are put somewhere new after every `move_every` rounds, or never if that is 0.
        """
        played = rounds = 0
        placed = True
        max_failures = MAX_FAILURES_AT_NEW_PLACES if move_every == 1 else MAX_FAILURES
        with self._stop.listening():
            if self._arena:  # Real robots have been put face to face by their owner.
                self._arena.place()
            self._wait_to_settle()
            while played < games:
                # Look, point and speak.
                direction = -1 if rounds % 2 else 1
                round_ = self._look(placed, direction)
                gesturing = self._referee.wants_gesture(round_)
                if gesturing:
                    round_ = self._gesture(round_)
                records = np.empty(0, RECORD)
                if round_.topic != NONE:
                    story = self._referee.population.tell(self._referee.scene(round_))
                    records = story.log.records
                    played += 1
                    show(story)
                # Keep it, and only then complain.
                latest = [(player.rows, player.motion.seconds) for player in self._players]
                note_commands(self._journal, self._commands)
                note_round(self._journal, rounds, round_, records, latest)
                self._check_progress(round_, gesturing, max_failures)
                # Face each other again, here or somewhere new.
                rounds += 1
                placed = move_every > 0 and rounds % move_every == 0 and played < games
                if placed:
                    self._wait_to_settle()
                    is_ready = self._environment.place("both", np.random.default_rng(rounds))
                    self._poll_until(is_ready or (lambda: True))
                else:
                    self._face_partners()
                    self._wait_to_settle()

    def _look(self, placed: bool, direction: int) -> Round:
        """Turn each robot once on the spot, and return a round with the objects that they saw.

        `placed` says that the robots have just been put down face to face. `direction` is 1 for
        left and -1 for right: rounds alternate, so that a cable does not wind up.
        """
        players = self._players
        truth = self._arena.bearings() if self._arena else np.empty((len(players), 0))
        self._turns = [
            (player.motion.heading, direction * math.tau * senses.reckoning.turn)
            for player, senses in zip(players, self._referee.senses, strict=True)
        ]
        for player, (began, angle) in zip(players, self._turns, strict=True):
            player.start_collecting()
            player.turn_to(began + angle)
        self._finish_turning()
        turns, samples = zip(*(player.stop_collecting() for player in players), strict=True)
        round_ = self._referee.look(Round(placed, turns, truth), samples)
        for player, (panorama, _) in zip(players, self._referee.sightings, strict=True):
            if math.isnan(panorama.circle) and not player.robot.spec.has_odometry:
                raise LexcoreError(
                    f"the robot on {player.link.name} has no encoders, and its view did not come "
                    "round again: it stalled in mid-turn, sees no source, or needs a higher "
                    "--turn-speed"
                )
        return round_

    def _gesture(self, round_: Round) -> Round:
        """Have the speaker turn toward its topic with its beacon on, while the hearer watches.

        `round_` already has each robot's objects, the speaker and the topic. It is returned with
        the hearer's rows during the gesture and, if the gesture was read, the object that was
        `pointed` at.
        """
        speaker = self._players[round_.speaker]
        hearer = self._players[round_.speaker - 1]
        self._face_partners()
        self._wait_to_settle()
        hearer.start_collecting()
        dark = hearer.rows + DARK_ROWS
        self._poll_until(lambda: hearer.rows >= dark)
        speaker.beacon(True)
        self._wait_to_settle()
        bearing = float(round_.percepts[round_.speaker].bearings[round_.topic])
        speaker.turn_to(self._heading_toward(round_.speaker, bearing))
        self._finish_turning()
        self._wait_to_settle()
        span, samples = hearer.stop_collecting()
        speaker.beacon(False)
        return self._referee.watch(round_._replace(gesture=span), samples)

    def _face_partners(self) -> None:
        """Turn each robot toward its partner, and wait until all have finished."""
        for robot, player in enumerate(self._players):
            player.turn_to(self._heading_toward(robot, 0.0))
        self._finish_turning()

    def _heading_toward(self, robot: int, bearing: float) -> float:
        """Return the heading, in radians by odometry, at which `robot` (0 or 1) faces `bearing`.

        `bearing` is in radians to the left of the robot's partner. The heading is not wrapped, and
        counts from the end of the robot's latest full turn. That turn's `circle` corrects the
        wheels' error of scale.
        """
        panorama, start_bearing = self._referee.sightings[robot]
        circle = math.tau if math.isnan(panorama.circle) else abs(panorama.circle)
        began, angle = self._turns[robot]
        return began + circle * (round(angle / circle) + (bearing - start_bearing) / math.tau)

    def _check_progress(self, round_: Round, gesturing: bool, max_failures: int) -> None:
        """Count the failures in `round_`, and raise an error at `max_failures` of a kind in a row.

        One kind is that a robot saw no source. The other is that the hearer could not read the
        gesture, and it counts only if the round had one, as `gesturing` says.
        """
        for player, (panorama, _) in zip(self._players, self._referee.sightings, strict=True):
            self._count_failure(
                not len(panorama.bearings),
                max_failures,
                f"the robot on {player.link.name} saw no source in {max_failures} turns: check "
                "that it turns, that the sources are on, and with lexbridge monitor that left is "
                "left",
            )
        if gesturing:
            self._count_failure(
                round_.pointed == NONE,
                max_failures,
                f"the beams of the robot on {self._players[round_.speaker].link.name} were lost "
                f"{max_failures} times in a row: check its beacon, or set pointing to bearing",
            )

    def _count_failure(self, failed: bool, max_failures: int, complaint: str) -> None:
        """Count one more failure if `failed`, or else reset the count of failures in a row to 0.

        Each `complaint` has its own count, and is raised as an error when that reaches
        `max_failures`.
        """
        self._failures[complaint] = self._failures.get(complaint, 0) + 1 if failed else 0
        if self._failures[complaint] >= max_failures:
            raise LexcoreError(complaint)

    def _finish_turning(self) -> None:
        """Wait until every robot has reached the heading that it was given."""
        for player in self._players:
            self._poll_until(player.has_turned)

    def _wait_to_settle(self) -> None:
        """Let SETTLING_SECONDS pass on the first robot's clock."""
        motion = self._players[0].motion
        rested = motion.seconds + SETTLING_SECONDS
        self._poll_until(lambda: motion.seconds >= rested)

    def _poll_until(self, done: Callable[[], bool]) -> None:
        """Keep all robots running until `done()` is true, or the user asks to stop."""
        while not done():
            self._stop.check()
            for player in self._players:
                player.poll()
