"""Read a TOML file as editors save it."""

import tomllib
from pathlib import Path
from typing import Any

from ramd.world.errors import UserError

MOST_TOML_BYTES = 1_000_000


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_TOML_BYTES + 1)
        if len(text) > MOST_TOML_BYTES:
            raise UserError("it is over the limit of 1 MB; is this the right file?")
        return tomllib.loads(text)
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8 text; save it again with the UTF-8 encoding") from None
    except RecursionError:
        raise UserError("its brackets are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        if "\N{NO-BREAK SPACE}" in text:
            line = text.partition("\N{NO-BREAK SPACE}")[0].count("\n") + 1
            raise UserError(
                f"not valid TOML: {error}. Line {line} has a no-break space; type a plain one"
            ) from None
        raise UserError(
            f'not valid TOML: {error}. Put text in straight "quotes", a path with backslashes in '
            "'single' ones, and write numbers as 0.5"
        ) from None
