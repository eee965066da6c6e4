"""Switch a rig's pumps and valve off, touching nothing else. The converters may be broken."""

from contextlib import closing
from typing import NamedTuple

from hal import Air, HardwareError


class Outputs(NamedTuple):
    backend: str
    pins: tuple[int, ...]
    chip: int | None
    device: str

    def switch_off(self) -> None:
        # The vendor libraries are large, and a guard that waits should not hold them.
        if self.backend == "ads1115":
            from hal import gpio

            with closing(gpio.header_pins(self.chip)) as header:
                gpio.drive_low(header, self.pins)
        elif self.backend == "nidaq":
            try:
                from hal.nidaq import DaqFlow
            except ImportError as error:
                raise HardwareError('the NI backend needs an extra: pip install ".[ni]"') from error
            DaqFlow(self.device).set(Air.STILL)
