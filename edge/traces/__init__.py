"""A raw recording, and its lossless packed form."""

import struct
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge.arrays import Floats
from edge.errors import EnoseError
from edge.records import Setup

MAX_VALUES = 4_000_000  # 16 sensors at 10 Hz for over six hours
_HEADER = struct.Struct("<4sIII")  # format, rows, columns, levels
_FORMAT = b"ENT1"
_LOG_FROM = 1000.0


@dataclass(frozen=True, eq=False)
class Trace:
    time_s: Floats  # from the first sample
    values: Floats  # (samples, channels) as recorded; NaN where a reading was lost

    def used(self, setup: Setup) -> "Trace":
        return Trace(self.time_s, self.values[:, setup.used]) if setup.without else self

    def until(self, end_s: float) -> "Trace":
        rows = int(np.searchsorted(self.time_s, end_s, side="right"))
        return Trace(self.time_s[:rows], self.values[:rows])

    def resistance(self, setup: Setup) -> Floats:
        """Rs, up to a factor for each sensor, with lost readings bridged. For checked traces."""
        values = self.values.copy()
        for channel in np.flatnonzero(np.isnan(values).any(axis=0)):
            known = ~np.isnan(values[:, channel])
            values[:, channel] = np.interp(self.time_s, self.time_s[known], values[known, channel])
        # Rs = RL (Vc - V) / V, and RL cancels from every response.
        return setup.circuit_v / values - 1 if setup.signal == "volts" else values

    def response(self, setup: Setup) -> Floats:
        """Eq. 8: (Rs - R0) / R0."""
        resistance = self.resistance(setup)
        return np.asarray(resistance / resistance[self.time_s < setup.baseline_s].mean(axis=0) - 1)

    def log_ratio(self, setup: Setup, clean_until_s: float | None = None) -> Floats:
        """log(Rs / R0), except that a raw signal may also cross zero.

        R0 is the mean over one baseline's length, up to `clean_until_s` or else the cue.
        """
        end_s = setup.baseline_s if clean_until_s is None else clean_until_s
        first, stop = np.searchsorted(self.time_s, [end_s - setup.baseline_s, end_s])
        resistance = self.resistance(setup)
        clean = resistance[max(0, min(first, stop - 1)) : max(1, stop)].mean(axis=0)
        return np.asarray(np.arcsinh(resistance / clean * _LOG_FROM / 2) - np.log(_LOG_FROM))

    def pack(self) -> bytes:
        """Converters give few distinct values, and neighbours in time are near in rank."""
        bits = np.vstack([self.time_s, self.values.T]).astype("<f8").view("<u8")
        levels, ranks = np.unique(bits.ravel(), return_inverse=True)
        level_steps = np.diff(levels, prepend=np.uint64(0)).astype("<u8")
        rank_steps = np.diff(ranks, prepend=0).astype("<i4")
        zigzag = (rank_steps << 1) ^ (rank_steps >> 31)
        planes = [
            a.view(np.uint8).reshape(-1, a.itemsize).T.tobytes() for a in (level_steps, zigzag)
        ]
        header = _HEADER.pack(_FORMAT, bits.shape[1], bits.shape[0], len(levels))
        return header + zlib.compress(b"".join(planes), 5)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        try:
            tag, rows, columns, count = _HEADER.unpack_from(packed)
            if tag != _FORMAT or not 0 < count <= rows * columns <= 2 * MAX_VALUES:
                raise ValueError("its header is not that of format 1")
            size = 8 * count + 4 * rows * columns
            data = np.frombuffer(zlib.decompressobj().decompress(packed[16:], size), np.uint8)
            levels = data[: 8 * count].reshape(8, count).T.copy().view("<u8").cumsum()
            zigzag = data[8 * count :].reshape(4, rows * columns).T.copy().view("<i4")
            ranks = ((zigzag >> 1) ^ -(zigzag & 1)).cumsum()
            table = levels[ranks].view(np.float64).reshape(columns, rows)
        except (struct.error, zlib.error, ValueError, IndexError) as error:
            raise EnoseError(f"the trace cannot be decoded: {error}") from error
        return cls(table[0], np.ascontiguousarray(table[1:].T))
