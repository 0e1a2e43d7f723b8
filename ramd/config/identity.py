"""The few keys that say which daemon a file is about. Reading them imports no plugin."""

import os
from pathlib import Path

import platformdirs
from pydantic import Field

from ramd.files.toml import read_toml
from ramd.interfaces.settings import LocalPath, Settings
from ramd.links.address import MqttSettings
from ramd.world.errors import blaming
from ramd.world.validation import validate


class Identity(Settings):
    name: str = Field("rover", pattern=r"^\w[\w.-]*$", max_length=64)
    state_dir: LocalPath | None = None
    mqtt: MqttSettings = MqttSettings()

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
