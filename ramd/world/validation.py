"""Check users' data against a model, and explain what is wrong in their terms."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ramd.world.errors import UserError, suggest

M = TypeVar("M", bound=BaseModel)
MOST_COMPLAINTS = 10


def validate(
    model: type[M],
    data: object,
    table: str = "",
    folder: Path | None = None,
    shared_keys: Iterable[str] = (),
) -> M:
    """Raise `UserError` with a line for each bad key. Values are never echoed: some are secret."""
    try:
        return model.model_validate(data, context={"folder": folder} if folder else None)
    except ValidationError as error:
        lines = [_explain(model, e, table, shared_keys) for e in error.errors()[:MOST_COMPLAINTS]]
        raise UserError("\n".join(lines)) from None


def _explain(
    model: type[BaseModel], detail: ErrorDetails, table: str, shared: Iterable[str]
) -> str:
    path = detail["loc"]
    match detail["type"]:
        case "extra_forbidden":
            known = [*_keys_at(model, path[:-1]), *(shared if len(path) == 1 else ())]
            problem = f"unknown key; {suggest(str(path[-1]), known)}"
        case "missing":
            problem = "missing; add it"
        case "model_type" | "dict_type":
            problem = "should be a table of keys and values"
        case _:
            message = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
            problem = message[0].lower() + message[1:]
    key = table + "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in path)
    return f"{key.lstrip('.')}: {problem}" if key else problem


def _keys_at(model: type[BaseModel], path: Sequence[int | str]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
