"""Talk to a running daemon."""

import gc
import json
import sys
from typing import Annotated, Any

import typer

from ramd.cli.options import OptionalConfigFile
from ramd.cli.terminal import INTERRUPTED, NO_ANSWER, REFUSED, UNFINISHED
from ramd.world.errors import UserError, suggest

_TEXT_FIELDS = {"action", "agent", "label", "transaction"}


def ctl(
    request: Annotated[
        str,
        typer.Argument(
            help="watch, or a request: status, start, queue, pause, resume, stop, estop, clear, "
            "move, set_goal, discard, survey, save_setup, reload, runs, history, replay, terrain "
            "or inspect."
        ),
    ],
    fields: Annotated[
        list[str] | None, typer.Argument(help="key=value pairs, or one JSON object.")
    ] = None,
    config: OptionalConfigFile = None,
    name: Annotated[str | None, typer.Option(help="The daemon's name. [default: rover]")] = None,
    url: Annotated[str | None, typer.Option(help="The broker. [default: this host's]")] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the daemon.")] = 20,
    to_end: Annotated[
        bool, typer.Option("--to-end", help="With watch: exit when the run comes to rest.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With watch: an event a line.")] = False,
) -> None:
    """Send a request over MQTT, as in `ramd ctl start episodes=10`, or `watch` the run.

    Exits 0 if all is well, 1 if the request is refused, 2 for a mistake in the command, 3 if no
    daemon answers, and 4 if `watch --to-end` finds the run paused, halted or stopped.
    """
    gc.disable()  # Collecting during the imports, and again at exit, took a fifth of the time.
    import asyncio

    from ramd.config.identity import Identity, load_identity
    from ramd.messages.requests import REQUESTS
    from ramd.mqtt.client import NoAnswerError, send_request
    from ramd.world.validation import validate

    gc.freeze()
    gc.enable()
    request, known = request.replace("-", "_"), {*REQUESTS, "watch"}
    if request not in known:
        raise UserError(f"there is no request {request!r}; {suggest(request, known)}")
    if fields if request == "watch" else to_end:
        raise UserError("watch takes no key=value pairs, and only watch takes --to-end")
    stored = load_identity(config, "mqtt") if config else Identity()
    chosen = {"name": name or stored.name, "mqtt": {"url": url} if url else stored.mqtt}
    daemon = validate(Identity, chosen)
    payload = _parse_fields(fields or [])
    try:
        if request == "watch":
            from ramd.cli.watch import watch

            raise typer.Exit(0 if watch(daemon, timeout, to_end, as_json) else UNFINISHED)
        response = asyncio.run(send_request(daemon.mqtt, daemon.name, request, payload, timeout))
    except NoAnswerError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(NO_ANSWER) from None
    except KeyboardInterrupt:  # It is how a plain watch is meant to end.
        raise typer.Exit(0 if request == "watch" and not to_end else INTERRUPTED) from None
    if "transaction" not in payload:
        del response["transaction"]
    print(json.dumps(response))
    if response["status"] != "ok":
        raise typer.Exit(REFUSED)


def asyncapi() -> None:
    """Print the AsyncAPI document that describes the MQTT topics."""
    from ramd.mqtt.asyncapi import asyncapi_document

    print(json.dumps(asyncapi_document(), indent=1))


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
