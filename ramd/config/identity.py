"""The few keys that say which daemon a file is about. Reading them imports no plugin."""

import os
import re
from pathlib import Path

import platformdirs
from pydantic import field_validator

from ramd.files.toml import read_toml
from ramd.interfaces.settings import LocalPath, Settings
from ramd.links.address import MqttSettings
from ramd.world.errors import blaming
from ramd.world.validation import validate


class Identity(Settings):
    name: str = "rover"
    state_dir: LocalPath | None = None
    mqtt: MqttSettings = MqttSettings()

    @field_validator("name")
    @classmethod
    def _fits_in_a_topic_and_a_path(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise ValueError("should be up to 64 letters, digits, - or _, with no spaces")
        return name

    @property
    def state_folder(self) -> Path:
        from_systemd = os.environ.get("STATE_DIRECTORY", "").split(":")[0]
        default = Path(from_systemd or platformdirs.user_data_path("ramd") / self.name)
        return self.state_dir or default.absolute()


def load_identity(path: Path, *keys: str) -> Identity:
    """Only `name` and the given keys are checked, so a fault elsewhere cannot block an estop."""
    with blaming(f"{path}: "):
        wanted = {key: value for key, value in read_toml(path).items() if key in {"name", *keys}}
        return validate(Identity, wanted, folder=path.absolute().parent)
