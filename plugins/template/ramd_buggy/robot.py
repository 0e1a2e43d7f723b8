"""A robot on a serial port. ramd supplies the threads, the deadlines and the reconnection."""

from ramd.plugin import BlockingRobot, DeviceError, Host, Move, Senses, SerialPort, WheelSettings


class BuggySettings(WheelSettings):  # The keys of [robot]. `reversed` is inherited.
    port: str = "/dev/ttyUSB0"
    low_battery_volts: float = 6.5


class Buggy(BlockingRobot):
    settings_type = BuggySettings
    motion_keys = ("reversed",)

    def __init__(self, settings: BuggySettings, host: Host) -> None:
        self.settings, self.port = settings, SerialPort(settings.port, 115200)

    def connect(self) -> None:
        self.port.open()

    def disconnect(self) -> None:
        self.port.close()

    def start(self, move: Move) -> None:
        left, right = self.settings.speeds(move)
        # The robot gets the time too, so that it stops by itself if ramd dies.
        if self.ask(f"go {left:.2f} {right:.2f} {move.seconds * 1000:.0f}") != "ok":
            raise DeviceError("the buggy refused a move")

    def brake(self) -> None:  # It may overlap any other call, so it reads nothing.
        self.port.write(b"stop\n")

    def read_senses(self) -> Senses:
        if not (millivolts := self.ask("battery")).isdecimal():
            raise DeviceError("the buggy's answer is garbled; check its baud rate")
        volts = int(millivolts) / 1000
        return Senses(volts, battery_low=volts < self.settings.low_battery_volts)

    def ask(self, command: str) -> str:
        self.port.write(f"{command}\n".encode())
        return self.port.read_line(seconds=1)
