"""Send a request to a running daemon."""

import json
import sys
from typing import Annotated, Any

import typer

from ramd.cli.options import OptionalConfigFile
from ramd.world.errors import UserError, suggest

REFUSED, NO_ANSWER = 1, 3
_TEXT_FIELDS = {"action", "agent", "label", "transaction"}


def ctl(
    request: Annotated[
        str,
        typer.Argument(
            help="status, start, queue, pause, resume, stop, estop, clear, move, set_goal, "
            "discard, survey or reload."
        ),
    ],
    fields: Annotated[
        list[str] | None, typer.Argument(help="key=value pairs, or one JSON object.")
    ] = None,
    config: OptionalConfigFile = None,
    name: Annotated[str | None, typer.Option(help="The daemon's name. [default: rover]")] = None,
    url: Annotated[str | None, typer.Option(help="The broker. [default: this host's]")] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the answer.")] = 20,
) -> None:
    """Send a request over MQTT, as in: ramd ctl start episodes=10

    Prints the response. Exits 1 if the request is refused, and 3 if no daemon answers.
    """
    import asyncio

    from ramd.config.identity import Identity, load_identity
    from ramd.messages.requests import REQUESTS
    from ramd.mqtt.client import NoAnswerError, send_request
    from ramd.world.validation import validate

    request = request.replace("-", "_")
    if request not in REQUESTS:
        raise UserError(f"there is no request {request!r}; {suggest(request, REQUESTS)}")
    stored = load_identity(config, "mqtt") if config else Identity()
    chosen = {"name": name or stored.name, "mqtt": {"url": url} if url else stored.mqtt}
    daemon = validate(Identity, chosen)
    payload = _parse_fields(fields or [])
    try:
        response = asyncio.run(send_request(daemon.mqtt, daemon.name, request, payload, timeout))
    except NoAnswerError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(NO_ANSWER) from None
    if "transaction" not in payload:
        del response["transaction"]
    print(json.dumps(response))
    if response["status"] != "ok":
        raise typer.Exit(REFUSED)


def _parse_fields(words: list[str]) -> dict[str, Any]:
    """A dotted key nests: settings.known_after=6."""
    fields: dict[str, Any] = {}
    for word in words:
        path, equals, text = word.partition("=")
        if isinstance(whole := _parse_value(word), dict):
            fields |= whole
        elif equals and not word.startswith("{"):
            *tables, key = path.split(".")
            target = fields
            for table in tables:
                if not isinstance(target := target.setdefault(table, {}), dict):
                    raise UserError(f"{table} is given both as a value and as a table")
            target[key] = text if path in _TEXT_FIELDS else _parse_value(text)
        else:
            raise UserError(f"{word!r} is neither key=value, as in action=left, nor a JSON object")
    return fields


def _parse_value(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text
