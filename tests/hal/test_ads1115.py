import math

import pytest
from adafruit_ads1x15 import ADS1115, AnalogIn

from hal import HardwareError
from hal.ads1115 import Ads1115Sampler, Converter
from hal.i2c import LinuxBus
from hal.sim.ads1115 import EmulatedAds1115, EmulatedBus
from hal.sim.clock import VirtualClock


class Board:
    def __init__(self):
        self.clock, self.levels = VirtualClock(), [0.1 * (n + 1) for n in range(16)]
        chips = {
            0x48 + n: EmulatedAds1115(lambda pin, t, n=n: self.levels[4 * n + pin])
            for n in range(4)
        }
        self.bus = EmulatedBus(chips, self.clock)
        converters = [Converter(self.bus, address, 128, self.clock) for address in chips]
        self.sampler = Ads1115Sampler(converters, 16, 10, self.clock)

    def reads_true(self):
        return self.sampler.read().volts == pytest.approx(self.levels, abs=2e-4)


@pytest.fixture
def board():
    board = Board()
    board.sampler.start()
    return board


def test_the_emulator_follows_the_datasheet():
    chip = EmulatedAds1115(lambda pin, t: [1.0, 1.5, 3.0, 0.0][pin])

    def register(pointer, now):
        chip.write(bytes([pointer]), now)
        return chip.read(now).hex()

    assert [register(n, 0) for n in range(4)] == ["0000", "8583", "8000", "7fff"]
    chip.write(b"\x01\x85\x83", 0)  # A0 - A1, single shot
    assert (register(1, 0.007), register(1, 0.008), register(0, 0.008)) == ("0583", "8583", "e0c0")
    chip.write(b"\x01\x44\x83", 1)  # A0, continuous
    chip.write(b"\x01\x64\x83", 1.001)  # A2: the running conversion still ends on A0
    assert (register(0, 1.009), register(0, 1.017)) == ("3e80", "7fff")


def test_the_stock_driver_reads_the_emulator_at_its_known_pace():
    board = Board()
    inputs = [AnalogIn(ADS1115(board.bus, address=0x48 + n // 4), n % 4) for n in range(16)]
    board.clock.sleep(1)
    began = board.clock.now()
    assert [pin.voltage for pin in inputs] == pytest.approx(board.levels, abs=2e-4)
    assert board.clock.now() - began == pytest.approx(0.145, rel=0.06)


def test_a_slow_oscillator_still_keeps_10_hz(board):
    for chip in board.bus.chips.values():
        chip.slowness = 1.1
    began = board.clock.now()
    assert board.reads_true()
    assert board.clock.now() - began < 0.06


def test_the_slow_bus_of_an_idle_pi_4_leaves_a_third_of_each_frame_free(board):
    board.bus.core_idle = True
    for chip in board.bus.chips.values():
        chip.slowness = 1.1
    began = board.clock.now()
    assert board.reads_true()
    assert 0.054 < board.clock.now() - began < 0.066  # its bits alone take 54 ms


def test_an_open_input_floats_and_a_sensor_is_hardly_loaded(board):
    board.bus.chips[0x48].source_ohm[:2] = math.inf, 10e3
    board.levels[1] = 1.8  # where the range changes
    widest, narrowest = (board.sampler.read().volts for _ in range(2))
    assert widest[0] == pytest.approx(0.55, abs=0.001)
    assert narrowest[0] < 0.4
    assert 0.001 < widest[1] - narrowest[1] < 0.004


def test_a_jump_past_the_range_is_read_again_and_not_clipped(board):
    assert board.reads_true()
    board.levels[0] = 0.04003
    assert board.sampler.read().volts[0] == pytest.approx(0.04003, abs=32e-6)
    board.levels[0] = 4.8
    assert board.reads_true()


def test_one_failed_transfer_is_retried(board):
    board.bus.failures = 1
    assert board.reads_true()


def test_a_chip_that_stays_silent_is_missing_data_and_is_named(board):
    chip = board.bus.chips.pop(0x4A)
    frame = board.sampler.read()
    assert [math.isnan(v) for v in frame.volts] == [8 <= n < 12 for n in range(16)]
    assert "0x4A" in frame.fault
    board.bus.chips[0x4A] = chip
    assert board.reads_true()


@pytest.mark.parametrize("after", range(1, 13))
def test_a_reset_at_any_moment_never_reads_as_zero(board, after):
    chip = board.bus.chips[0x49]
    write, count = chip.write, iter(range(1, 1000))

    def resetting(data, now):
        if next(count) == after:
            chip.reset()
        write(data, now)

    chip.write = resetting
    assert board.reads_true()


@pytest.mark.parametrize(
    ("fault", "message"), [("sda_low", "SDA is held low"), ("hung", "never finished")]
)
def test_a_stuck_bus_or_chip_fails_within_a_deadline(board, fault, message):
    for target in (board.bus, board.bus.chips[0x48]):
        setattr(target, fault, True)
    began = board.clock.now()
    with pytest.raises(HardwareError, match=f"0x48.*{message}"):
        for _ in range(10):
            assert math.isnan(board.sampler.read().volts[0])
    assert board.clock.now() - began < 1


def test_an_absent_chip_or_bus_says_what_to_check():
    board = Board()
    del board.bus.chips[0x4B]
    with pytest.raises(HardwareError, match=r"0x4B.*ADDR pin goes to SCL"):
        board.sampler.start()
    with pytest.raises(HardwareError, match="raspi-config"):
        LinuxBus(987)
