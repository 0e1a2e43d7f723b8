"""Requests and answers as payloads, the same over MQTT and HTTP."""

import json
import math
from typing import NamedTuple

import pydantic_core

from ramd.messages.requests import REQUESTS, Answer, Code, RefusalError, Request
from ramd.world.errors import UserError, suggest
from ramd.world.validation import validate

MOST_REQUEST_BYTES = 64 * 1024

Transaction = str | int | float | None


class Decoded(NamedTuple):
    request: Request | RefusalError
    transaction: Transaction = None


def base_topic(name: str) -> str:
    return f"ramd/{name}"


def decode_request(name: str, payload: bytes, retained: bool) -> Decoded:
    """The transaction is recovered wherever possible, so that even a refusal can be matched."""
    transaction = None
    try:
        fields = _fields(payload)
        transaction = _transaction(fields.pop("transaction", None))
        if retained:
            raise RefusalError(Code.RETAINED, "a retained request is a replay; send it unretained")
        if name not in REQUESTS:
            raise RefusalError(Code.UNKNOWN_REQUEST, f"no such request; {suggest(name, REQUESTS)}")
        return Decoded(validate(REQUESTS[name], fields), transaction)
    except RefusalError as refusal:
        return Decoded(refusal, transaction)
    except UserError as error:
        return Decoded(RefusalError(Code.INVALID, str(error)), transaction)


def _fields(payload: bytes) -> dict[str, object]:
    if len(payload) > MOST_REQUEST_BYTES:
        raise RefusalError(Code.MALFORMED, f"the payload is over {MOST_REQUEST_BYTES} bytes")
    try:
        fields = pydantic_core.from_json(payload)  # It limits nesting, which `json` does not.
    except ValueError as error:
        raise RefusalError(Code.MALFORMED, f"send a JSON object, {{}} at least: {error}") from None
    if not isinstance(fields, dict):
        raise RefusalError(Code.MALFORMED, "send a JSON object, {} at least")
    return fields


def _transaction(value: object) -> Transaction:
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    raise RefusalError(Code.INVALID, "transaction: should be a string or a number")


def encode_answer(answer: Answer, transaction: Transaction) -> bytes:
    response: dict[str, object]
    if isinstance(answer, RefusalError):
        response = {"status": "error", "code": answer.code, "error": str(answer)}
    else:
        response = {"status": "ok", "data": answer}
    if transaction is not None:
        response["transaction"] = transaction
    return json.dumps(response).encode()
