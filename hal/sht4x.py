"""Sensirion SHT4x temperature and humidity, at I2C address 0x44."""

from typing import Any

from hal import Clock, Weather

ADDRESS = 0x44
MEASURE, MEASURE_S = b"\xfd", 0.01  # high precision, heater off


def crc(word: bytes | bytearray) -> int:
    value = 0xFF
    for byte in word:
        value ^= byte
        for _ in range(8):
            value = (value << 1 ^ 0x31 * (value >> 7)) & 0xFF
    return value


class Sht4x:
    def __init__(self, bus: Any, clock: Clock) -> None:
        self._bus, self._clock = bus, clock

    def read(self) -> Weather | None:
        data = bytearray(6)
        try:
            self._bus.writeto(ADDRESS, MEASURE)
            self._clock.sleep(MEASURE_S * 1.2)
            self._bus.readfrom_into(ADDRESS, data)
        except OSError:
            return None
        if crc(data[:2]) != data[2] or crc(data[3:5]) != data[5]:
            return None
        warmth, damp = int.from_bytes(data[:2]) / 0xFFFF, int.from_bytes(data[3:5]) / 0xFFFF
        return Weather(round(175 * warmth - 45, 1), round(min(max(125 * damp - 6, 0.0), 100.0), 1))
