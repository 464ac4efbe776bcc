"""The robots that `lexbridge flash` has set up for Wi-Fi, each in a file for the user alone.

The files are in the user's configuration folder, or in the folder that LEXBRIDGE_ROBOTS names.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lexcore.errors import LexcoreError

ROBOT_NAME = r"^[a-z]([a-z0-9-]{0,30}[a-z0-9])?$"
"""The pattern of a robot's name, which is its host name too."""


class KnownRobot(BaseModel):
    """What this computer stores about a robot on Wi-Fi, including the `key` that signs commands."""

    model_config = ConfigDict(frozen=True)

    name: Annotated[str, Field(pattern=ROBOT_NAME)]
    chip: str
    """The board's unique number, in hexadecimal."""
    address: str
    """Its IP address when it was flashed; empty if it could not join the network."""
    port: Annotated[int, Field(ge=1, le=65535)]
    """The UDP port on which it listens."""
    key: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", repr=False)]


def folder() -> Path:
    """Return the folder in which the robots' files are kept."""
    usual = platformdirs.user_config_path("lexcore", appauthor=False) / "robots"
    return Path(os.environ.get("LEXBRIDGE_ROBOTS") or usual)


def known_robots() -> list[KnownRobot]:
    """Read the files of all robots that have been set up for Wi-Fi.

    It is an error if any of them is damaged, or can be read by other users.
    """
    return [_read(path) for path in sorted(folder().glob("*.json"))]


def remember(robot: KnownRobot) -> None:
    """Store a robot's key, in place of any that its board had before."""
    old_names = {each.name for each in known_robots() if each.chip == robot.chip} - {robot.name}
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=folder())  # Only its owner can read such a file.
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(robot.model_dump_json(indent=2))
    Path(temporary).replace(folder() / f"{robot.name}.json")
    for name in old_names:
        (folder() / f"{name}.json").unlink(missing_ok=True)


def _read(path: Path) -> KnownRobot:
    """Read one robot's file. It is refused if it is damaged, or if other users can read it."""
    if sys.platform != "win32" and path.stat().st_mode & 0o077:
        raise LexcoreError(f"other users can read the robot's key in {path}: run chmod 600 on it")
    try:
        return KnownRobot.model_validate_json(path.read_bytes())
    except ValidationError:  # Its message would quote the key.
        raise LexcoreError(
            f"{path} is damaged: delete it, and run lexbridge flash --wifi again"
        ) from None
