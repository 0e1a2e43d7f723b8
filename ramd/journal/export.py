"""Write steps for other programs."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import BinaryIO, TextIO

from ramd.journal.reading import StepRow
from ramd.world.errors import UserError


@lru_cache(maxsize=256)
def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    is_formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO) -> None:
    # Quoting all text keeps a semicolon from starting a new cell where it is the separator.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(file, lineterminator="\n").writerow(map(_as_text, columns))
    writer.writerows(
        [_as_text(cell) if type(cell) is str else cell for cell in row] for row in rows
    )


def write_mcap(rows: Iterable[StepRow], file: BinaryIO) -> None:
    """Each step on /step, and the pose that it reached on /pose, which Foxglove can draw."""
    try:
        from mcap.writer import Writer
    except ImportError:
        raise UserError("MCAP needs an extra; run `pip install mcap` beside ramd") from None
    writer = Writer(file)
    writer.start()

    def channel(topic: str, name: str, example: object) -> int:
        schema = writer.register_schema(name, "jsonschema", json.dumps(_schema(example)).encode())
        return writer.register_channel(topic, "json", schema)

    texts = {"action", "result", "agent", "label"}
    example = {name: "" if name in texts else 0 for name in StepRow._fields}
    steps = channel("/step", "ramd.Step", example)
    poses = channel("/pose", "foxglove.PoseInFrame", _pose_in_frame(0, 0, 0, 0))
    for row in rows:
        stamp = round(row.time * 1e9)
        step = {name: value for name, value in row._asdict().items() if value is not None}
        pose = _pose_in_frame(stamp, row.next_x, row.next_y, math.radians(row.next_heading_deg))
        for target, message in (steps, step), (poses, pose):
            writer.add_message(target, stamp, json.dumps(message).encode(), stamp)
    writer.finish()  # type: ignore[no-untyped-call]


def _pose_in_frame(nanoseconds: int, x: float, y: float, heading: float) -> dict[str, object]:
    rotation = {"x": 0, "y": 0, "z": math.sin(heading / 2), "w": math.cos(heading / 2)}
    return {
        "timestamp": {"sec": nanoseconds // 10**9, "nsec": nanoseconds % 10**9},
        "frame_id": "arena",
        "pose": {"position": {"x": x, "y": y, "z": 0}, "orientation": rotation},
    }


def _schema(example: object) -> dict[str, object]:
    if isinstance(example, dict):
        return {"type": "object", "properties": {k: _schema(v) for k, v in example.items()}}
    return {"type": "string" if isinstance(example, str) else "number"}
