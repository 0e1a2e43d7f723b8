"""How a plugin declares its keys in the configuration file."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, field_validator

from ramd.world.pose import Pose


class Settings(BaseModel):
    """One table of a user's file. An unknown key is an error, since it is usually a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        field = cls.model_fields.get(info.field_name or "")
        if isinstance(value, bool) and field and field.annotation in (int, float):
            raise ValueError("should be a number, not true or false")
        return value


class PluginTable(Settings):
    """A table that names a plugin. The plugin's own keys pass through as extras."""

    model_config = ConfigDict(extra="allow")

    @property
    def plugin_keys(self) -> dict[str, Any]:
        return self.model_extra or {}


class PoseSettings(Settings):
    x: float
    y: float
    heading_deg: float = 0

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, math.radians(self.heading_deg))


def without_secrets(address: str) -> str:
    """A URL with its user, password and query hidden. Anything else stays as it is."""
    return re.sub(r"(://.*)\?.*", r"\1?***", re.sub(r"://.*@", "://***@", address))


def _plain_topic(topic: str) -> str:
    if not re.fullmatch(r"[^+#$\x00-\x1f][^+#\x00-\x1f]{0,500}", topic) or topic.endswith("/"):
        raise ValueError("should be one topic, such as robots/rover, without + or # or a final /")
    return topic


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path against the folder of the file that names it."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        return (folder / path.expanduser()).resolve()
    except RuntimeError:
        raise ValueError("it names an unknown user's home, or a loop of links") from None


def must_exist(path: Path) -> Path:
    try:
        is_there = path.is_file()
    except OSError as error:  # As in a home folder, for the service.
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if not is_there:
        raise ValueError(f"there is no file at {path}; paths are relative to the file they are in")
    return path


Topic = Annotated[str, AfterValidator(_plain_topic)]
LocalPath = Annotated[Path, AfterValidator(beside_the_file)]
ExistingFile = Annotated[LocalPath, AfterValidator(must_exist)]


class Plugin:
    """A class found through an entry point. Its constructor must not touch any device."""

    settings_type: ClassVar[type[Settings]] = Settings
