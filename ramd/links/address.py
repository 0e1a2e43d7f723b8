"""The [mqtt] table: where the broker is, and how to prove who we are."""

import ipaddress
import os
from pathlib import Path
from typing import Self
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import Field, SecretStr, field_serializer, field_validator, model_validator

from ramd.interfaces.settings import ExistingFile, LocalPath, Settings, without_secrets
from ramd.world.errors import UserError

PORTS = {"mqtt": 1883, "mqtts": 8883}
CREDENTIAL = "mqtt-password"


class MqttSettings(Settings):
    url: str | None = None
    listen: str = "127.0.0.1"  # For the embedded broker, as is `port`.
    port: int = Field(PORTS["mqtt"], ge=1, le=65535)
    username: str | None = None
    password: SecretStr | None = None
    password_file: LocalPath | None = None
    ca_file: ExistingFile | None = None
    cert_file: ExistingFile | None = None
    key_file: LocalPath | None = None

    @field_validator("url")
    @classmethod
    def _is_a_broker(cls, url: str) -> str:
        try:
            parts = urlsplit(url.strip())
            usable = parts.scheme in PORTS and parts.hostname and parts.port != 0
            # Otherwise part of a password with one of / ? # in it could be logged as the host.
            usable = usable and not (parts.path.strip("/") or parts.query or parts.fragment)
        except ValueError:
            usable = False
        if not usable:
            raise ValueError("should look like mqtt://host:1883, or mqtts://host:8883 for TLS")
        return url.strip()

    @field_validator("listen")
    @classmethod
    def _is_an_address(cls, listen: str) -> str:
        return "127.0.0.1" if listen == "localhost" else str(ipaddress.IPv4Address(listen))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.url and (unused := self.model_fields_set & {"listen", "port"}):
            raise ValueError(f"{unused.pop()} is for the embedded broker; remove it, or url")
        if (self.ca_file or self.cert_file or self.key_file) and not self.uses_tls:
            raise ValueError("certificates need a url that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.user:
            raise ValueError("a password needs a username")
        if not ipaddress.ip_address(self.listen).is_loopback and not self.user:
            raise ValueError("to listen beyond loopback, set a username and a password")
        return self

    @field_serializer("url")
    def _hide_secrets(self, url: str | None) -> str | None:
        return url and without_secrets(url)

    @property
    def _parts(self) -> SplitResult:
        own = "127.0.0.1" if ipaddress.ip_address(self.listen).is_unspecified else self.listen
        return urlsplit(self.url or f"mqtt://{own}:{self.port}")

    @property
    def uses_tls(self) -> bool:
        return self._parts.scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        return str(self._parts.hostname), self._parts.port or PORTS[self._parts.scheme]

    @property
    def user(self) -> str | None:
        return self.username or unquote(self._parts.username or "") or None

    def read_password(self) -> str | None:
        """From the table, the URL, `password_file` or the systemd credential, in that order."""
        typed = self.password.get_secret_value() if self.password else None
        if typed := typed or unquote(self._parts.password or ""):
            return typed
        path = self.password_file
        if path is None and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
            path = next(Path(folder).glob(CREDENTIAL), None)
        try:
            return path.read_text(encoding="utf-8-sig").rstrip("\n") if path else None
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise UserError(f"mqtt.password_file: cannot read {path}: {cause}") from None
