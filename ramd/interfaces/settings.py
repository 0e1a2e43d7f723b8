"""How a plugin declares its keys in the configuration file."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Settings(BaseModel):
    """One table of a user's file. An unknown key is an error, since it is usually a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path against the folder of the file that names it."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


def _must_exist(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file at {path}; paths are relative to the file they are in")
    return path


LocalPath = Annotated[Path, AfterValidator(beside_the_file)]
ExistingFile = Annotated[LocalPath, AfterValidator(_must_exist)]


class Plugin:
    """A class found through an entry point. Its constructor must not touch any device."""

    settings_type: ClassVar[type[Settings]] = Settings
