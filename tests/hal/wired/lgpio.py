"""lgpio on a Pi: a pin has one owner at a time, and keeps its level when that owner dies."""

import fcntl
import os
from pathlib import Path
from unittest.mock import Mock

_RIG = Path(os.environ["WIRED_RIG"])
_AT_ONCE = fcntl.LOCK_EX | fcntl.LOCK_NB
_claims, _modes = {}, {}
SET_PULL_NONE, SET_PULL_DOWN, SET_PULL_UP = 128, 64, 32
RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 1, 2, 3
gpiochip_open = gpiochip_close = gpio_claim_alert = gpio_set_debounce_micros = Mock()
callback = Mock()

os.mkfifo(".lgd-nfy0")  # in the working directory, or it does not load


class error(Exception):
    pass


def _claim(pin, mode):
    try:
        fcntl.flock(_claims.setdefault(pin, (_RIG / f"claim-{pin}").open("w")), _AT_ONCE)
    except BlockingIOError:
        raise error("GPIO busy") from None
    _modes[pin] = mode


def gpio_claim_input(_chip, pin, flags=0):
    _claim(pin, flags)


def gpio_claim_output(chip, pin):
    _claim(pin, 2)
    gpio_write(chip, pin, 0)


def gpio_free(_chip, pin):
    _claims.pop(pin).close()


def gpio_get_mode(_chip, pin):
    return _modes[pin]


def gpio_write(_chip, pin, level):
    (_RIG / f"level-{pin}").write_text(str(int(level)))


def gpio_read(_chip, pin):
    file = _RIG / f"level-{pin}"
    return int(file.read_text()) if file.exists() else 1
