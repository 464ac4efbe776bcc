from collections.abc import Mapping
from typing import Any

from lexcore._utils.arrays import Array, Floats, Ints

class Society:
    games: int
    def __init__(self, settings: Any, state: Mapping[str, Array]) -> None: ...
    def state(self) -> dict[str, Array]: ...
    def take_log(self) -> tuple[Ints, int, Ints]: ...

class Games(Society):
    def play(self, games: int, stride: int, telling: bool = False) -> None: ...
    def play_scenes(
        self,
        values: Floats,
        referents: Ints,
        scenes: Ints,
        games: int,
        stride: int,
        shuffled: bool,
        telling: bool = False,
    ) -> None: ...
    def story(self) -> dict[str, Any]: ...
    def distinctive_sets(
        self, agent: int, values: Floats, topic: int, wanted: int
    ) -> list[list[int]]: ...

class Naming(Society):
    peak: int
    converged: int
    def play(self, games: int, stride: int, telling: bool = False) -> None: ...
    def story(self) -> dict[str, Any]: ...
