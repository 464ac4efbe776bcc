"""Maps as ROS's map_server keeps them: a grey image, and a YAML file that says where it lies."""

import math
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Array
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike, check_output, replacing
from lexcore.io.text import read_text

OCCUPIED, UNKNOWN, FREE = 0, 205, 254
"""The kinds of cell of every map in lexcore: the greys that ROS writes."""
SUFFIXES = (".yaml", ".yml")
MAX_BYTES = 1 << 16  # Of the YAML file.
MAX_PIXELS = 8192**2


class Occupancy(NamedTuple):
    """An occupancy grid: a floor divided into square cells, and where it lies in the world."""

    cells: Array
    """OCCUPIED, UNKNOWN or FREE, indexed [x, y]."""
    cell: float
    """The side of a cell, in metres."""
    origin: tuple[float, float, float]
    """The pose of the lower left corner: x and y in metres, and the yaw in radians."""


def check_ros_map(path: PathLike, force: bool = False) -> None:
    """Raise an error unless the YAML file `path` and a .pgm image beside it can be written.

    `force` allows files that exist.
    """
    if Path(path).suffix.lower() not in SUFFIXES:
        raise LexcoreError(f"cannot write a ROS map into {path}: end its name in .yaml")
    check_output(path, force)
    check_output(Path(path).with_suffix(".pgm"), force)


def write_ros_map(grid: Occupancy, path: PathLike, force: bool = False) -> None:
    """Write `grid` as the YAML file `path` and a .pgm image beside it, over old ones if `force`."""
    import yaml
    from PIL import Image

    check_ros_map(path, force)
    image = Path(path).with_suffix(".pgm")
    fields = {"image": image.name, "resolution": grid.cell, "origin": list(grid.origin)}
    fields |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    with replacing(path, force) as text, replacing(image, force) as pixels:
        Image.fromarray(np.rot90(grid.cells)).save(pixels)
        text.write_text(yaml.safe_dump(fields, sort_keys=False, default_flow_style=None))


def read_ros_map(path: Path) -> Occupancy:
    """Read the YAML file of a ROS map at `path`, and its image, as an occupancy grid.

    The file's thresholds sort each grey into occupied, free or unknown. Transparent pixels are
    unknown. A field that is missing or out of range is refused.
    """
    fields = _yaml_fields(path)

    def number(name: str, text: object, low: float, high: float) -> float:
        """Return the `text` of the YAML field `name` as a number.

        It is refused unless it lies from `low` to `high`, both included.
        """
        try:
            if isinstance(text, str) and low <= float(text) <= high:
                return float(text)
        except ValueError:
            pass
        raise LexcoreError(f"{path}: {name} must be a number from {low:g} to {high:g}, with a dot")

    cell = number("resolution", fields["resolution"], 0.001, 10)
    free = number("free_thresh", fields.get("free_thresh", "0.196"), 0, 1)
    occupied = number("occupied_thresh", fields.get("occupied_thresh", "0.65"), free, 1)
    origin = fields.get("origin", ["0"] * 3)
    if not isinstance(origin, list) or len(origin) != 3:
        raise LexcoreError(f"{path}: origin must be [x, y, yaw]")
    # Some map savers write the yaw of an unturned map as nan.
    yaw = 0.0 if origin[2] in ("nan", "-nan") else number("yaw", origin[2], -math.tau, math.tau)
    x, y = (number("origin", each, -1e7, 1e7) for each in origin[:2])
    negate = str(fields.get("negate", "0")).lower()
    mode = str(fields.get("mode", "trinary")).lower()
    if negate not in ("0", "false", "1", "true"):
        raise LexcoreError(f"{path}: negate must be 0 or 1")
    if mode not in ("trinary", "scale", "raw"):
        raise LexcoreError(f"{path}: mode must be trinary, scale or raw")

    # The probability that each of the 256 greys is occupied, and from that its kind of cell.
    greys = np.arange(256)
    darkness = greys / 255 if negate in ("1", "true") else 1 - greys / 255
    if mode == "raw":
        darkness = np.where(greys <= 100, greys / 100, np.nan)
    else:
        # ROS 2 saves unknown cells in this grey, with a threshold by which they would be free.
        if darkness[UNKNOWN] < 0.5:
            darkness[UNKNOWN] = np.nan
    kinds = np.select([darkness > occupied, darkness < free], [OCCUPIED, FREE], UNKNOWN)
    grey, opaque = _read_greys(image_of(path))
    cells = np.where(opaque, kinds.astype(np.uint8)[grey], np.uint8(UNKNOWN))
    return Occupancy(np.rot90(cells, -1), cell, (x, y, yaw))


def _yaml_fields(path: Path) -> dict[str, Any]:
    """Return the fields of a ROS map's YAML file, which must give `image` and `resolution`.

    Every value stays text, so that 5e-2 can be read as a number and an image called 1.0 as a name.
    """
    import yaml

    text = read_text(path, MAX_BYTES, "a ROS map's YAML").replace("\xa0", " ")
    try:
        fields = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise LexcoreError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    for name in ("image", "resolution"):
        if not (isinstance(fields, dict) and isinstance(fields.get(name), str)):
            raise LexcoreError(f"{path} is not a ROS map: it needs a line '{name}: ...'")
    return dict(fields)


def image_of(path: Path) -> Path:
    """Return the path of the image that the ROS map's YAML file at `path` names."""
    name: str = _yaml_fields(path)["image"]
    # ROS 1 stores the path that the image had on the robot.
    places = (path.parent / name, path.parent / PureWindowsPath(name).name)
    for place in places:
        if place.is_file():
            return place
    raise LexcoreError(f"{path} names the image {name}, which is not there")


def _read_greys(path: Path) -> tuple[Array, Array]:
    """Return the greys of the image at `path`, from 0 to 255, and which pixels are opaque.

    Both have shape (height, width), except that a 16-bit image gives a single True for the second.
    """
    from PIL import Image

    try:
        with Image.open(path, formats=["PPM", "PNG", "BMP", "JPEG", "TIFF"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError(f"the limit is {MAX_PIXELS:,} pixels")
            if image.mode.startswith("I"):
                return (np.asarray(image) >> 8).astype(np.uint8), np.array(True)
            pixels = np.asarray(image.convert("LA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise LexcoreError(f"cannot read the map's image {path}: {error}") from None
    return pixels[..., 0], pixels[..., 1] == 255
