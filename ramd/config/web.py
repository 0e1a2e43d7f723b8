"""The `[web]` table: where the live view listens, and who may use it."""

import ipaddress
import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from ramd.interfaces.settings import LocalPath, Settings
from ramd.world.errors import UserError

MAKE_A_TOKEN = "`openssl rand -hex 16` makes one"


class WebTable(Settings):
    enabled: bool = True
    listen: str = "127.0.0.1"
    port: int = Field(8750, ge=0, le=65535)
    token: SecretStr | None = None
    token_file: LocalPath | None = None
    hosts: list[str] = Field([])  # Other names that it is reached by, as through a proxy.

    @field_validator("listen")
    @classmethod
    def _is_an_address(cls, listen: str) -> str:
        return "127.0.0.1" if listen == "localhost" else str(ipaddress.ip_address(listen))

    @field_validator("hosts")
    @classmethod
    def _are_bare_names(cls, hosts: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[\w.-]+", host) for host in hosts):
            raise ValueError("should be names such as robot.example.org, with no http:// or port")
        return [host.lower() for host in hosts]

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if self.token and self.token_file:
            raise ValueError("give token or token_file, not both")
        is_open = self.hosts or not ipaddress.ip_address(self.listen).is_loopback
        if self.enabled and is_open and not (self.token or self.token_file):
            raise ValueError(f"to serve beyond loopback, set token or token_file; {MAKE_A_TOKEN}")
        return self

    def read_token(self) -> str | None:
        key, token = "token", self.token.get_secret_value() if self.token is not None else None
        if path := self.enabled and self.token_file:
            try:
                key, token = "token_file", path.read_text("utf-8-sig", "replace").strip()
            except OSError as error:
                raise UserError(f"web.token_file: cannot read {path}: {error.strerror}") from None
        if token is not None and not re.fullmatch(r"[!-~]{16,200}", token):
            raise UserError(
                f"web.{key}: should be 16 to 200 ASCII characters, with no spaces; {MAKE_A_TOKEN}"
            )
        return token
