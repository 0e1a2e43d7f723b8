"""The buggy's firmware, driving a simulated robot."""

from ramd.testing import EmulatedRobot


class EmulatedBuggy(EmulatedRobot):
    baud = 115200
    unread = b""
    speeds, seconds_left = (0.0, 0.0), 0.0

    def receive(self, data: bytes) -> None:
        *lines, self.unread = (self.unread + data).split(b"\n")
        for line in lines:
            try:
                self.obey(line.split())
            except ValueError:
                self.send(b"error\n")

    def obey(self, words: list[bytes]) -> None:
        match words:
            case [b"go", left, right, milliseconds]:
                self.speeds = float(left), float(right)
                self.seconds_left = int(milliseconds) / 1000
                self.send(b"ok\n")
            case [b"stop"]:
                self.seconds_left = 0
            case [b"battery"]:
                self.send(b"7400\n")
            case _:
                raise ValueError

    def tick(self, seconds: float) -> tuple[float, float]:
        self.seconds_left -= seconds
        return self.speeds if self.seconds_left > 0 else (0, 0)
