"""TGS sensors in a 200 mL chamber: response, recovery, noise, drift and carry-over."""

import math
import zlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hal import Air
from hal.sim.odours import headspace

_STEP_S, _FINE_S = 0.1, 1.0
_FLUSH_S = 12.0  # 200 mL at 1 L/min
_BURN_OFF_S = 25.0  # the heaters oxidise the volatile part, hence the early peak
_WALL_SHARE, _WALL_RELEASE_S = 0.04, 150.0
_WARM_UP_S = 45.0
_WANDER, _WANDER_S = 0.01, 3600.0
_NOISE_V = 0.0002
_GAIN_SPREAD, _SPEED_SPREAD = 0.15, 0.12  # between like boards, as measured on real ones


class Chamber:
    def __init__(
        self, sensors: int, air: Callable[[], Air], circuit_v: float, rng: np.random.Generator
    ) -> None:
        self._air, self._circuit_v, self._rng = air, circuit_v, rng
        made = np.random.default_rng(2017)  # the design, which every unit shares
        self._clean_ratio = np.exp(made.uniform(1.6, 4.3, sensors))  # Rs/RL: 0.07 to 0.85 V at 5 V
        self._rise_s = np.exp(made.uniform(0.5, 3.6, sensors))
        self._recovery_s = made.uniform(15, 50, sensors)
        self._ageing_per_s = made.normal(0, 0.002, sensors) / 86400
        self._gain, self._slowness = np.ones((2, sensors))
        self._gas = np.zeros((2, sensors))
        self._wall, self._surface, self._wander = np.zeros((3, sensors))
        self._inlet: NDArray[np.float64] = np.zeros((2, sensors))
        self._syringe, self._push = self._inlet, (-2.0, -1.0)
        self._step = -1
        self._volts: list[float] = []

    def fit_sensors(self, serial: str, channels: slice = slice(None)) -> None:
        """Real ones in place of the design's. The same serial gives the same sensors."""
        made = np.random.default_rng(zlib.crc32(serial.encode())).normal(size=(2, len(self._gain)))
        self._gain[channels] = np.exp(_GAIN_SPREAD * made[0, channels])
        self._slowness[channels] = np.exp(_SPEED_SPREAD * made[1, channels])

    def sample(
        self, odour: str, drum: str | None = None, rng: np.random.Generator | None = None
    ) -> NDArray[np.float64]:
        sample = headspace(odour, len(self._wall), rng or self._rng, drum)
        return np.asarray(sample * np.exp(self._ageing_per_s * self._step * _STEP_S))

    def connect(self, sample: NDArray[np.float64]) -> None:
        """Put its bottle on the sample inlet."""
        self._wall += _WALL_SHARE * sample[1]
        self._inlet = 2 * sample

    def inject(self, sample: NDArray[np.float64], at_s: float, push_s: float) -> None:
        """Empty a syringe evenly, from `at_s` on."""
        self._syringe, self._push = sample, (at_s, at_s + push_s)

    def volts(self, time_s: float) -> Sequence[float]:
        step = int(time_s / _STEP_S + 1e-6)
        if step > self._step:
            while self._step < step:
                self._advance(step)
            cold = 1 - 0.5 * math.exp(-time_s / _WARM_UP_S)
            ratio = (
                self._clean_ratio * (cold + self._wander) / (1 + self._surface) ** (self._gain / 2)
            )
            noise = self._rng.normal(0, _NOISE_V, len(ratio))
            self._volts = (self._circuit_v / (1 + ratio) + noise).tolist()
        return self._volts

    def _advance(self, until: int) -> None:
        """In fine steps around an injection, so that the rate of reading changes no physics."""
        began_s, (start_s, stop_s) = self._step * _STEP_S, self._push
        if began_s < stop_s + _FINE_S:
            until = min(until, max(self._step + 1, int(start_s / _STEP_S)))
        seconds, self._step = (until - self._step) * _STEP_S, until
        air, before = self._air(), self._gas[0] + self._gas[1]
        if (pushed_s := min(stop_s, began_s + seconds) - max(start_s, began_s)) > 0:
            dose = self._syringe * pushed_s / (stop_s - start_s)
            self._gas += dose
            self._wall += _WALL_SHARE * dose[1]
        self._gas[0] *= math.exp(-seconds / _BURN_OFF_S)
        if air is not Air.STILL:
            inflow = self._inlet if air is Air.SAMPLE else 0.0
            self._gas += (inflow - self._gas) * -math.expm1(-seconds / _FLUSH_S)
            self._wall *= math.exp(-seconds / _WALL_RELEASE_S)
        gap = (before + self._gas[0] + self._gas[1]) / 2 + self._wall - self._surface
        lag_s = self._slowness * np.where(gap > 0, self._rise_s, self._recovery_s)
        self._surface -= gap * np.expm1(-seconds / lag_s)
        kept = math.exp(-seconds / _WANDER_S)
        self._wander *= kept
        self._wander += self._rng.normal(0, _WANDER * math.sqrt(1 - kept**2), len(gap))
