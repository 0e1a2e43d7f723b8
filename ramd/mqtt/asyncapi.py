"""The topics as an AsyncAPI 3 document, made from the models that validate and send them."""

from typing import Any

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from ramd import __version__
from ramd.messages.events import Event
from ramd.messages.requests import REQUESTS, Code
from ramd.messages.wire import base_topic

_Json = dict[str, Any]
_TRANSACTION = {"type": ["string", "number"], "description": "Echoed in the response."}


def asyncapi_document() -> _Json:
    events = Event.__subclasses__()
    models: list[tuple[Any, JsonSchemaMode]] = [(each, "serialization") for each in events]
    models += [(each, "validation") for each in REQUESTS.values()]
    _, found = models_json_schema(models, ref_template="#/components/schemas/{model}")
    schemas: _Json = found["$defs"] | {"Response": _response()}
    channels: _Json = {}
    operations: _Json = {}

    def channel(topic: str, payload: _Json, content: str = "application/json") -> _Json:
        key = topic.replace("/", "_")
        channels[key] = {
            "address": f"{base_topic('{name}')}/{topic}",
            "parameters": {"name": {"description": "The configuration's `name`."}},
            "messages": {key: {"contentType": content, "payload": payload}},
        }
        return {"$ref": f"#/channels/{key}"}

    def sends(topic: str, summary: str, where: _Json, retain: bool, qos: int = 1) -> None:
        mqtt = {"mqtt": {"qos": qos, "retain": retain, "bindingVersion": "0.2.0"}}
        operations[topic] = {
            "action": "send",
            "summary": summary,
            "channel": where,
            "bindings": mqtt,
        }

    presence = channel("availability", {"enum": ["online", "offline"]}, "text/plain")
    sends("availability", "Whether requests are heard. `offline` is also the will.", presence, True)
    for event in events:
        where, summary = channel(event.topic, _schema(event.__name__)), str(event.__doc__)
        sends(event.topic, summary, where, event.retained, event.qos)
    for name, request in REQUESTS.items():
        schemas[request.__name__]["properties"]["transaction"] = _TRANSACTION
        operations[f"request_{name}"] = {
            "action": "receive",
            "summary": request.__doc__,
            "channel": channel(f"request/{name}", _schema(request.__name__)),
            "reply": {"channel": channel(f"response/{name}", _schema("Response"))},
        }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "ramd", "version": __version__, "description": "One robot's topics."},
        "servers": {"broker": {"host": "localhost:1883", "protocol": "mqtt"}},
        "channels": channels,
        "operations": operations,
        "components": {"schemas": schemas},
    }


def _schema(name: str) -> _Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _response() -> _Json:
    def form(status: str, **fields: _Json) -> _Json:
        properties = {"status": {"const": status}, **fields, "transaction": _TRANSACTION}
        return {"type": "object", "properties": properties, "required": ["status", *fields]}

    refusal = form("error", code={"enum": list(Code)}, error={"type": "string"})
    return {"oneOf": [form("ok", data={"type": "object"}), refusal]}
