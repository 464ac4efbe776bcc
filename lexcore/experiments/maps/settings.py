"""What a map can vary. The correction itself has no settings."""

from dataclasses import dataclass

from lexcore.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class MapSettings(Settings):
    cell: float = setting(0.05, "Metres across a cell of the drawn map.", 0.02, 1)
