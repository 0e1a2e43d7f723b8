"""A serial port whose every call has a deadline, and whose faults name their remedy."""

import errno
import os
import termios
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import serial

from ramd.interfaces import DeviceError

POLL_SECONDS, WRITE_SECONDS = 0.02, 1.0
LONGEST_REPLY = 4096

_BUSY = "another program has it; stop that, or ModemManager"
_UNPAIRED = "it is not paired; pair and trust it with bluetoothctl"
_RADIO_OFF = "Bluetooth is off or missing here; try `bluetoothctl power on` and `rfkill list`"
_AWAY = "switch it on, and bring it into range"
# A bound /dev/rfcomm port fails to open with the errors of a Bluetooth socket.
_REMEDIES = {
    "ENOENT": "plug it in, or find its port with `ramd doctor --list`",
    "ENOTTY": "that is not a serial port; find the right one with `ramd doctor --list`",
    "EACCES": "join the group dialout (`sudo usermod -aG dialout $USER`), and log in again",
    "EAGAIN": _BUSY,
    "EBUSY": _BUSY,
    "ECONNREFUSED": _UNPAIRED,
    "EBADE": _UNPAIRED,
    "EHOSTUNREACH": _RADIO_OFF,
    "EAFNOSUPPORT": _RADIO_OFF,
    "EHOSTDOWN": _AWAY,
    "ETIMEDOUT": _AWAY,
}


def explained(link: str, error: BaseException) -> DeviceError:
    """The system's complaint about a port or a Bluetooth address, and what to do about it."""
    # pyserial wraps some errors without their numbers.
    arguments = (*error.args, *(error.__context__.args if error.__context__ else ()))
    number = next((each for each in arguments if isinstance(each, int)), 0)
    remedy = _REMEDIES.get(errno.errorcode.get(number, ""), "check its cable and its power")
    return DeviceError(f"{link}: {os.strerror(number) if number else error}; {remedy}")


class SerialPort:
    """It raises only `DeviceError`. One thread may write while another waits for a reply."""

    def __init__(self, path: str, baud: int = 9600, parity: str = "N", stop_bits: int = 1) -> None:
        self.path, self.baud = path, baud
        self._parity, self._stop_bits = parity, stop_bits
        self._port = serial.Serial()
        self._writing = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._port.is_open

    def open(self) -> None:
        with self._explaining_faults():
            self._port = serial.Serial(
                self.path,
                self.baud,
                stopbits=self._stop_bits,
                timeout=POLL_SECONDS,
                write_timeout=WRITE_SECONDS,
                exclusive=True,
            )
            # A pseudo-terminal takes parity only as a change, so it could not be reopened with it.
            self._port.parity = self._parity

    def close(self) -> None:
        self._port.close()

    def write(self, data: bytes) -> None:
        with self._explaining_faults(), self._writing:  # A stop must not land inside a command.
            self._port.write(data)

    def read_until(self, is_whole: Callable[[bytes], object], seconds: float) -> bytes:
        """What has come by the time that it is whole, or that the time is up."""
        port, data, deadline = self._port, b"", time.monotonic() + seconds
        with self._explaining_faults():
            while not is_whole(data) and len(data) < LONGEST_REPLY:
                # What has already arrived is not late, however slow this computer is.
                if time.monotonic() > deadline and not port.in_waiting:
                    break
                data += port.read(1)
        return data

    def read_line(self, seconds: float) -> str:
        """The next line, without its end. Part of one is no answer."""
        line = self.read_until(lambda data: data.endswith(b"\n"), seconds)
        if not line.endswith(b"\n"):
            raise DeviceError(f"{self.path}: no answer; check its power, cable and baud rate")
        return line.decode("ascii", "replace").strip()

    def discard_input(self) -> None:
        with self._explaining_faults():
            self._port.reset_input_buffer()

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            self.close()
            raise explained(self.path, error) from None
