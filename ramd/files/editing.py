"""Change some values in a user's TOML file, and keep its comments and layout."""

import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from ramd.files.toml import read_toml

BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


def edit_toml(
    path: Path, changes: Mapping[str, Any], check: Callable[[dict[str, Any]], object]
) -> None:
    """None removes a key. Unless `check` accepts the result, the file stays as it was."""
    read_toml(path)  # For its explanation of a broken file.
    path = path.resolve()
    with path.open("r+", encoding="utf-8") as file:  # A read-only file stays so.
        old, newline = file.read(), "\r\n" if file.newlines == "\r\n" else "\n"
    document = tomlkit.parse(old.removeprefix(BOM))
    for name, keys in changes.items():
        _merge(document.setdefault(name, tomlkit.table()), keys)
    text = BOM * old.startswith(BOM) + tomlkit.dumps(document)
    handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "w", encoding="utf-8", newline=newline) as file:
            file.write(text)
            file.flush()
            was = path.stat()
            os.fchmod(handle, was.st_mode)
            with suppress(PermissionError):
                os.fchown(handle, was.st_uid, was.st_gid)
            os.fsync(handle)
        check(read_toml(Path(name)))
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _merge(old: Any, new: Any) -> None:
    """In place as far down as possible, since comments hang on the items."""
    if isinstance(new, list):
        for index in reversed(range(len(new), len(old))):
            del old[index]
        old.extend(new[len(old) :])
    for key, value in enumerate(new) if isinstance(new, list) else new.items():
        held = old[key] if isinstance(new, list) else old.get(key)
        if value is None:
            old.pop(key, None)
        elif isinstance(value, dict | list) and isinstance(held, type(value)):
            _merge(held, value)
        elif isinstance(value, dict):
            old[key] = inline = tomlkit.inline_table()
            inline.update(value)
        elif held != value:
            old[key] = value
