"""What a ros:// address says."""

import re
from typing import Annotated, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lexbridge.description import first_fault
from lexcore.errors import LexcoreError
from lexcore.settings import unknown

_NAME = r"[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*"
Topic = Annotated[str, Field(pattern=f"^/?{_NAME}$")]


class RosSettings(BaseModel):
    """A ROS robot's topics, and its size and speed, which ROS does not tell.

    The defaults are safe for every TurtleBot.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    namespace: str = ""
    width: Annotated[float, Field(ge=0.05, le=2)] = 0.44
    """Metres across the circle in which it turns on the spot."""
    speed: Annotated[float, Field(ge=0.05, le=2)] = 0.2
    """The most metres a second at which it is driven."""
    scan: Topic = "scan"
    odom: Topic = "odom"
    cmd_vel: Topic = "cmd_vel"

    @classmethod
    def from_url(cls, url: str) -> Self:
        """Read and check the settings in an address, ros://NAMESPACE?NAME=VALUE&NAME=VALUE."""
        parts = urlsplit(url)
        namespace = (parts.netloc + parts.path).strip("/")
        options = dict(parse_qsl(parts.query))
        if namespace and not re.fullmatch(_NAME, namespace):
            raise LexcoreError(f"{url}: {namespace!r} is not the name of a ROS namespace")
        known = [name for name in cls.model_fields if name != "namespace"]
        for name in options.keys() - known:
            raise unknown("option", name, known)
        try:
            return cls.model_validate(options | {"namespace": namespace})
        except ValidationError as error:
            raise LexcoreError(f"{url}: {first_fault(error)}") from None

    def topic(self, name: str) -> str:
        """Return the full name of the topic `name`, with the robot's namespace before it.

        A name that begins with a slash is full already, and is returned as it is.
        """
        if name.startswith("/"):
            return name
        return f"/{self.namespace}/{name}" if self.namespace else f"/{name}"
