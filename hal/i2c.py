"""A Linux I2C bus, without Blinka's board detection (which may offer to run pip)."""

from adafruit_blinka.microcontroller.generic_linux.i2c import I2C

from hal import HardwareError


class LinuxBus(I2C):  # type: ignore[misc]
    """One thread owns the bus, so its lock is always free."""

    def __init__(self, number: int) -> None:
        try:
            super().__init__(number)
        except RuntimeError as error:
            raise HardwareError(
                f"there is no /dev/i2c-{number}: on a Pi, run `sudo raspi-config nonint do_i2c 0`; "
                'on a PC, set rig.backend = "nidaq"; with no hardware, add --sim'
            ) from error
        except PermissionError as error:
            raise HardwareError(
                f"no permission for /dev/i2c-{number}: add this user to the i2c group"
            ) from error

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        pass
