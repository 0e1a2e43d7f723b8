"""What a hub has said of itself on one connection. Bytes go in, and nothing here does I/O."""

from collections.abc import Iterable

from ramd_lego_ble import protocol
from ramd_lego_ble.protocol import Kind, Progress

DETACHED, ATTACHED, PAIRED = 0, 1, 2


class HubState:
    def __init__(self) -> None:
        self.devices: dict[int, int] = {}  # The kind on each port.
        self.pairs: dict[int, tuple[int, int]] = {}
        self.degrees: dict[int, int] = {}
        self.battery_percent: int | None = None
        # Since `expect_move`. Feedback names no command, so an end counts only after a beginning.
        self.has_begun = False
        self.ending: Progress | None = None
        self.fault: str | None = None
        self._unread, self._moving = b"", -1

    def port(self, letter: str) -> int:
        is_early = self.devices.get(protocol.EARLY_BOOST_PORTS["A"]) == protocol.BOOST_MOTOR
        return (protocol.EARLY_BOOST_PORTS if is_early else protocol.PORTS)[letter]

    def pair_of(self, ports: Iterable[int]) -> int | None:
        return next((pair for pair, both in self.pairs.items() if {*both} == {*ports}), None)

    def expect_move(self, pair: int) -> None:
        self._moving, self.has_begun, self.ending = pair, False, None

    def fail(self, fault: str) -> None:
        """The first is the cause, and any others follow from it."""
        self.fault = self.fault or fault

    def hear(self, data: bytes) -> None:
        messages, self._unread = protocol.split(self._unread + data)
        for kind, body in messages:
            self._take(kind, body)

    def _take(self, kind: int, body: bytes) -> None:
        match kind, list(body):
            case Kind.PROPERTY, [protocol.BATTERY, protocol.UPDATE, percent]:
                self.battery_percent = min(percent, 100)
            case Kind.ACTION, [protocol.SWITCHING_OFF]:
                self.fail(
                    "the hub has switched itself off; press its button, or change its batteries"
                )
            case Kind.ACTION, [protocol.DISCONNECTING]:
                self.fail("the hub has hung up; press its button")
            case Kind.ATTACHMENT, [port, event, *rest]:
                self._attach(port, event, rest)
            # A Boost hub refuses to pair the motors that it has paired already.
            case Kind.ERROR, [command, code] if code in protocol.ERRORS and command != Kind.PAIR:
                self.fail(f"the hub refused a command: {protocol.ERRORS[code]}")
            case Kind.VALUE, [port, _, _, _, _]:
                self.degrees[port] = int.from_bytes(body[1:], "little", signed=True)
            case Kind.FEEDBACK, _:
                for port, bits in zip(body[::2], body[1::2], strict=False):
                    if port == self._moving:
                        self._progress(Progress(bits))

    def _attach(self, port: int, event: int, rest: list[int]) -> None:
        if event == ATTACHED and len(rest) >= 2:
            self.devices[port] = rest[0] | rest[1] << 8
        elif event == PAIRED and len(rest) == 4:
            self.pairs[port] = rest[2], rest[3]
        elif event == DETACHED:
            self.devices.pop(port, None)
            self.pairs = {
                pair: both for pair, both in self.pairs.items() if port not in (pair, *both)
            }

    def _progress(self, bits: Progress) -> None:
        if Progress.RUNNING in bits:
            self.has_begun, self.ending = True, None
        elif self.has_begun and self.ending is None:
            self.ending = bits
