import os
import sys
from contextlib import closing, nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from gpiozero.pins.mock import MockFactory

from hal import Air, HardwareError, Press, Signal, gpio
from hal.keyboard import KeyboardPanel
from hal.sim.clock import VirtualClock
from tests.support import eventually


@pytest.fixture
def panel(monkeypatch):
    monkeypatch.setattr(gpio, "HOLD_S", 0.2)
    pins, clock, presses = MockFactory(), VirtualClock(), []
    with closing(gpio.GpioPanel(pins, 23, 24, 25, clock)) as panel:
        panel.listen(presses.append)
        yield panel, pins, clock, presses


def bounce(pin, times=5):
    for _ in range(times):
        pin.drive_low()
        pin.drive_high()


def test_a_bouncing_press_counts_once(panel):
    _, pins, clock, presses = panel
    bounce(pins.pin(23))
    clock.sleep(1)
    bounce(pins.pin(23))
    assert presses == [Press.SHORT, Press.SHORT]


def test_a_long_press_aborts_and_its_release_starts_nothing(panel):
    _, pins, _, presses = panel
    pins.pin(23).drive_low()
    eventually(lambda: presses)
    pins.pin(23).drive_high()
    bounce(pins.pin(23))
    assert presses == [Press.LONG]


def test_every_signal_has_its_own_light_and_is_played(panel):
    assert len({gpio.PATTERNS[signal][0] for signal in Signal}) == len(Signal)
    panel[0].show(Signal.AMBIGUOUS)
    states = panel[1].pin(25).states
    eventually(lambda: len(states) == 5)
    assert [state.state for state in states] == [False, True, False, True, False]


def test_outputs_never_blip_and_are_driven_off_before_release():
    pins = MockFactory()
    with closing(gpio.GpioFlow(pins, 17, 27, 22)) as flow:
        assert [[s.state for s in pins.pin(n).states] for n in (17, 27, 22)] == [[False]] * 3
        flow.set(Air.CLEAN)
    assert [s.state for s in pins.pin(17).states] == [False, True, False]


@pytest.fixture
def fresh_lgpio(monkeypatch):
    monkeypatch.delitem(sys.modules, "gpiozero.pins.lgpio", raising=False)
    yield
    sys.modules.pop("gpiozero.pins.lgpio", None)
    sys.modules.pop("lgpio", None)


def test_the_real_pin_factory_opens_the_chip_with_the_header_label(
    fresh_lgpio, monkeypatch, tmp_path
):
    labels = {"gpiochip0": "gpio-brcmstb", "gpiochip15": "pinctrl-rp1"}
    for name in labels:
        (tmp_path / name).touch()

    def chip(path):
        info = SimpleNamespace(label=labels[path.rpartition("/")[2]])
        return nullcontext(SimpleNamespace(get_info=lambda: info))

    monkeypatch.setitem(sys.modules, "gpiod", SimpleNamespace(Chip=chip))
    monkeypatch.setattr("gpiozero.pins.local.get_pi_revision", lambda: 0xD04170)
    lgpio = sys.modules["lgpio"] = MagicMock(**{"gpio_get_mode.return_value": 2})
    pins = gpio.header_pins(gpio.header_chip(tmp_path))
    with closing(pins), closing(gpio.GpioFlow(pins, 17, 27, 22)) as flow:
        flow.set(Air.SAMPLE)
    lgpio.gpiochip_open.assert_called_once_with(15)
    assert [call.args[2] for call in lgpio.gpio_write.call_args_list if call.args[1] == 22][
        -2:
    ] == [1, 0]


@pytest.mark.parametrize(
    ("source", "message"), [("", "lgpio is missing"), ("open('/no/.lgd-nfy0')", "writable folder")]
)
def test_lgpio_s_known_failures_are_explained(fresh_lgpio, monkeypatch, tmp_path, source, message):
    (tmp_path / "lgpio.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(HardwareError, match=message):
        gpio.header_pins(0)


def test_the_keyboard_stands_in_for_the_button():
    (read, write), presses = os.pipe(), []
    KeyboardPanel(read).listen(presses.append)
    os.write(write, b"\r\nnonsense\nA\n")
    os.close(write)
    eventually(lambda: len(presses) == 2)
    assert presses == [Press.SHORT, Press.LONG]
