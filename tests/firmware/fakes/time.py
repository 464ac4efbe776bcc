"""A board's clock. It stands still while a busy host keeps the board's process waiting."""

import utime
from utime import sleep_us, ticks_add, ticks_diff  # noqa: F401

LONGEST_STEP_US = 25_000  # The firmware sleeps for less than this between two looks at its clock.

now_us, _looked = 0, utime.ticks_us()


def ticks_us():
    global now_us, _looked
    before, _looked = _looked, utime.ticks_us()
    now_us += min(ticks_diff(_looked, before), LONGEST_STEP_US)
    return now_us


def ticks_ms():
    return ticks_us() // 1000
