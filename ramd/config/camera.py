"""The `[camera]` table."""

from ramd.interfaces.settings import PluginTable
from ramd.interfaces.shapes import ViewSettings


class CameraTable(ViewSettings, PluginTable):
    driver: str = "opencv"
    allow_repeats: bool = False
