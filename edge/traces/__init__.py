"""A raw recording, and its lossless packed form."""

import struct
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge.arrays import Bools, Floats
from edge.errors import EnoseError
from edge.records import Setup

MAX_VALUES = 4_000_000  # 16 sensors at 10 Hz for over six hours
_HEADER = struct.Struct("<4sIII")  # format, rows, columns, levels
_FORMAT = b"ENT1"
_LOG_FROM = 1000.0
_FOUND_CLEAN_S = 10.0


def clean_s(setup: Setup) -> float:
    """How much of the baseline's end gives R0. Nobody let a found one settle, so it may drift."""
    return min(setup.baseline_s, _FOUND_CLEAN_S) if setup.baseline_found else setup.baseline_s


def block_means(values: Floats, block: int) -> Floats:
    """The mean of every `block` rows. Any that are left over are dropped."""
    count = len(values) // block
    return np.asarray(values[: count * block].reshape(count, block, -1).mean(axis=1))


def is_difference(setup: Setup) -> Bools:
    """For each sensor in use: is its signal already a difference from the baseline?"""
    return np.array([n + 1 in setup.differences for n in setup.used], dtype=bool)


@dataclass(frozen=True, eq=False)
class Trace:
    time_s: Floats  # from the first sample
    values: Floats  # (samples, channels) as recorded; NaN where a reading was lost

    def used(self, setup: Setup) -> "Trace":
        return Trace(self.time_s, self.values[:, setup.used]) if setup.without else self

    def until(self, end_s: float) -> "Trace":
        rows = int(np.searchsorted(self.time_s, end_s, side="right"))
        return Trace(self.time_s[:rows], self.values[:rows])

    def bridged(self) -> Floats:
        """A copy of the values, with lost readings interpolated."""
        values = self.values.copy()
        for channel in np.flatnonzero(np.isnan(values).any(axis=0)):
            known = ~np.isnan(values[:, channel])
            values[:, channel] = np.interp(self.time_s, self.time_s[known], values[known, channel])
        return values

    def resistance(self, setup: Setup) -> Floats:
        """Rs, up to a factor for each sensor, with lost readings bridged. For checked traces."""
        values = self.bridged()
        if setup.differences:  # with an R0 of 1, the response is the difference itself
            chosen = is_difference(setup)
            values[:, chosen] += 1 - values[self.time_s < setup.baseline_s][:, chosen].mean(axis=0)
        # Rs = RL (Vc - V) / V, and RL cancels from every response.
        return setup.circuit_v / values - 1 if setup.signal == "volts" else values

    def response(self, setup: Setup) -> Floats:
        """Eq. 8: (Rs - R0) / R0."""
        resistance = self.resistance(setup)
        return np.asarray(resistance / resistance[self.time_s < setup.baseline_s].mean(axis=0) - 1)

    def log_ratio(self, setup: Setup, clean_until_s: float | None = None) -> Floats:
        """log(Rs / R0), except that a raw signal may also cross zero, and a difference stays one.

        R0 is the mean over `clean_s`, up to `clean_until_s` or else the cue.
        """
        end_s = setup.baseline_s if clean_until_s is None else clean_until_s
        first, stop = np.searchsorted(self.time_s, [end_s - clean_s(setup), end_s])
        resistance = self.resistance(setup)
        clean = resistance[max(0, min(first, stop - 1)) : max(1, stop)].mean(axis=0)
        as_is = is_difference(setup)
        ratio = resistance / np.where(as_is, 1, clean)
        levels = np.arcsinh(ratio * _LOG_FROM / 2) - np.log(_LOG_FROM)
        levels[:, as_is] = resistance[:, as_is] - clean[as_is]
        return np.asarray(levels)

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
