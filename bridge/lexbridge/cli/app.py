"""The list of commands. Each is imported only when it is called, to keep start-up short."""

from collections.abc import Sequence

import lexbridge
from lexcore.cli import terminal
from lexcore.cli.help import FAULTS, MAIN, ROBOTS_GAMES, RUNNING, Command

SETTING_UP, RECORDING, TALKING = "Setting up a robot", "Recording", "Robots that talk"

COMMANDS = {
    "ports": Command(
        "flash:ports",
        SETTING_UP,
        "List the robots on serial ports, and those set up for Wi-Fi.",
        "lexbridge ports",
    ),
    "flash": Command(
        "flash:flash",
        SETTING_UP,
        "Put the firmware on a MicroPython board.\n\n"
        "The board's own main.py is kept as main_backup.py. If the board shows as a USB drive, as "
        "a 3pi+ does, eject that drive first.",
        "lexbridge flash /dev/ttyACM0 --board xrp",
        {MAIN: "board pins patience", "Wi-Fi": "wifi name udp-port"},
    ),
    "monitor": Command(
        "record:monitor",
        SETTING_UP,
        "Show a robot's live values, rate and losses.",
        "lexbridge monitor sim:// --seconds 5",
    ),
    "sim": Command(
        "sim:sim",
        SETTING_UP,
        "Serve a virtual robot on a pseudo-terminal or a loopback port.",
        "lexbridge sim --robot xrp --plan laboratory",
        {
            MAIN: "robot plan ideal realtime tcp udp seed",
            "Its sensors and tyres": "noise cone lost encoders scrub slippery",
            **FAULTS,
            "Faults of the link and the board": "udp-loss udp-delay damage unplug away reset crash "
            "jam",
        },
    ),
    "record": Command(
        "record:record",
        RECORDING,
        "Record a robot's sensors to an HDF5 file.",
        "lexbridge record sim:// --drive corridor --seconds 600 -o corridor.h5",
    ),
    "recover": Command(
        "record:recover",
        RECORDING,
        "Finish a recording from its journal, after a crash.",
        "lexbridge recover corridor.h5",
    ),
    "play": Command(
        "play:play",
        TALKING,
        "Let robots play language games.\n\nPut them face to face first. They turn on the spot.",
        "lexbridge play sim:// sim:// --games 200 -o arena.h5",
        {
            MAIN: "output game games concepts resume",
            "Moving the robots": "rate turn-speed move-every",
            "The arena of virtual robots": "sources layout lobe gain-mismatch",
            **ROBOTS_GAMES,
            **RUNNING,
        },
    ),
    "guide": Command(
        "guide:guide",
        TALKING,
        "Let one robot tell a route in words, and another drive it.",
        "lexbridge guide sim://lidar sim://lidar -o first.h5",
        {
            MAIN: "output words routes drive picture",
            "The lesson, in which they learn words": "lesson-metres lesson-drive symbols",
            "Routes and robots": "shortest longest speed width cone changes",
            **RUNNING,
        },
    ),
}

app = terminal.program(lexbridge, COMMANDS, example="lexbridge monitor sim:// --seconds 5")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that `arguments` give, which are by default those of the process."""
    terminal.run(app, arguments)
