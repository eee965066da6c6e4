"""An SHT4x and an SSD1306, as the I2C bus sees them."""

import errno

from hal import sht4x

_ARGUMENTS = dict.fromkeys(b"\x20\x81\x8d\xa8\xd3\xd5\xd9\xda\xdb", 1)


class EmulatedSht4x:
    def __init__(self) -> None:
        self.temperature_c, self.humidity_pct = 23.5, 55.0
        self._ready_at: float | None = None

    def write(self, data: bytes, now: float) -> None:
        if data == sht4x.MEASURE:
            self._ready_at = now + 0.0083

    def read(self, now: float) -> bytes:
        if self._ready_at is None or now < self._ready_at:  # it does not acknowledge until then
            raise OSError(errno.EIO, "Input/output error")
        self._ready_at = None
        shares = (self.temperature_c + 45) / 175, (self.humidity_pct + 6) / 125
        words = [round(share * 0xFFFF).to_bytes(2) for share in shares]
        return b"".join(word + bytes([sht4x.crc(word)]) for word in words)


class EmulatedSsd1306:
    """In page addressing mode, which is how it resets."""

    def __init__(self) -> None:
        self.memory = bytearray(1024)
        self.lit = self._pump = False
        self._page = self._column = 0

    def write(self, data: bytes, now: float) -> None:
        stream = iter(data[1:])
        for byte in stream:
            if data[0] & 0x40:
                self.memory[self._page * 128 + self._column] = byte
                self._column = (self._column + 1) % 128
            elif byte in _ARGUMENTS:
                argument = next(stream)
                self._pump = argument == 0x14 if byte == 0x8D else self._pump
            elif byte in (0xAE, 0xAF):
                self.lit = byte == 0xAF and self._pump
            elif 0xB0 <= byte <= 0xB7:
                self._page = byte & 7
            elif byte < 0x10:
                self._column = self._column & 0xF0 | byte
            elif byte < 0x18:
                self._column = self._column & 0x0F | (byte & 7) << 4

    def read(self, now: float) -> bytes:
        return bytes(1)
