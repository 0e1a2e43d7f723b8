"""`ramd plugins`, broken plugins, and the public names."""

import ast
import json
import os
import re
from pathlib import Path

import pytest

import ramd.plugin
import ramd.testing
from ramd import registry
from ramd.doctor import census
from tests.rigs import live
from tests.rigs.configs import write_config
from tests.test_agents import HOMES

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/plugins.md").read_text()
STRANGERS = {
    "fine": "print('hello')\nfrom ramd.sim.devices import SimRobot as It",
    "missing": "import no_such_library",
    "quitter": "raise SystemExit(3)",
    "killer": "import os\nos.kill(os.getpid(), 9)",
    "leaver": "import os\nos._exit(0)",
    "plain": "class It: pass",
    "partial": "from ramd.plugin import BlockingRobot\nclass It(BlockingRobot): pass",
    "nxt": "from ramd.sim.devices import SimRobot as It",
}


def install(folder, strangers):
    (about := folder / "stranger-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: stranger\nVersion: 1\n")
    points = [f"{name} = stranger_{name}:It" for name in strangers]
    (about / "entry_points.txt").write_text("\n".join(["[ramd.robots]", *points]))
    for name, code in strangers.items():
        (folder / f"stranger_{name}.py").write_text(code)


def test_broken_plugins_are_reported_and_harm_nothing_else(tmp_path):
    install(tmp_path, STRANGERS)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    listed = json.loads(live.ramd("plugins", "--json", env=environment).stdout)
    problems = "\n".join(listed.pop("problems"))
    assert listed == {
        "robots": ["fine", "khepera", "lego-ble", "mqtt", "rcx", "sim"],
        "cameras": ["opencv", "sim"],
        "pose_sources": ["camera", "mqtt", "rcx", "sim", "vicon"],
        "classifiers": ["appearance", "color", "labels", "polygons", "texture"],
        "agents": sorted(HOMES),
    }
    assert re.fullmatch(
        r"robots: 'killer', from stranger .* it ended Python, with status -9.*\n"
        r"robots: 'leaver', from stranger .* it ended Python, with status 0.*\n"
        r"robots: 'missing', from stranger .* failed to import: .*no_such_library.*\n"
        r"robots: 'nxt' is claimed by ramd .* and stranger .*\n"
        r"robots: 'partial', .* does not define __init__, brake, connect, disconnect, start\n"
        r"robots: 'plain', .* is not a subclass of Robot\n"
        r"robots: 'quitter', .* failed to import: SystemExit.*",
        problems,
    )
    assert live.ramd("check", "-c", write_config(tmp_path), env=environment).returncode == 0


def test_a_plugin_whose_import_hangs_is_given_up(tmp_path, monkeypatch):
    install(tmp_path, {"sleeper": "import time\ntime.sleep(3600)"})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(registry, "_entry_points", registry._entry_points.__wrapped__)
    monkeypatch.setattr(census, "IMPORT_SECONDS", 1)
    working, [problem] = census.load_all(registry.ROBOTS)
    assert re.match(r"'sleeper', from stranger .* it took over 1 s", problem)
    assert "sim" in working


@pytest.mark.parametrize("module", [ramd.plugin, ramd.testing], ids=lambda module: module.__name__)
def test_the_manual_lists_exactly_the_public_names(module):
    rows = re.findall(rf"^\| `{module.__name__}` \| (.*?) \|", MANUAL, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(rows))) == sorted(module.__all__)


def test_plugins_and_the_template_import_only_those():
    public = {module.__name__: module.__all__ for module in (ramd.plugin, ramd.testing)}
    for path in ROOT.glob("plugins/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "ramd":
                assert {each.name for each in node.names} <= {*public.get(node.module, ())}, path


def test_the_manuals_driver_is_the_templates():
    assert (ROOT / "plugins/template/ramd_buggy/robot.py").read_text() in MANUAL
