"""Keeping background work from slowing the machine or draining its battery."""

import sys
from contextlib import suppress

import psutil

_LOW_BATTERY_PERCENT = 30
_NICENESS = 10


def take_low_priority() -> None:
    with suppress(OSError, psutil.Error):
        process = psutil.Process()
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(max(process.nice(), _NICENESS))
        if sys.platform == "linux":
            # The lowest ordinary class: an idle one could starve while it holds a lock.
            process.ionice(psutil.IOPRIO_CLASS_BE, 7)


def battery_is_low() -> bool:
    with suppress(OSError, AttributeError, ValueError):
        battery = psutil.sensors_battery()
        return bool(
            battery and not battery.power_plugged and battery.percent < _LOW_BATTERY_PERCENT
        )
    return False
