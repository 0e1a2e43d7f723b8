"""The manual's examples work, and its tables are whole."""

import json
import re
import shlex
import subprocess
import tomllib
from functools import partial, reduce
from pathlib import Path

import pytest

from ramd import registry
from ramd.app.wiring import make_setup
from ramd.config.loading import load_config
from ramd.config.tables import Tables
from ramd.config.tasks import KINDS
from ramd.daemon.insight import LAYERS
from ramd.experiments.design import ExperimentFile, parse_experiment
from ramd.experiments.simulated import list_trials
from ramd.journal.reading import StepRow
from ramd.messages.requests import REQUESTS, Code, Inspect
from ramd.mqtt.asyncapi import asyncapi_document
from ramd.sim.world import World
from tests.rigs.configs import write_config
from tests.rigs.live import LiveRig, mosquitto, quick, service

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def block(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (path.parent / target).exists(), (path.name, target)


def test_every_key_code_and_column_is_described():
    def keys(schema):
        return [
            key
            for model in [schema, *schema.get("$defs", {}).values()]
            for key in model["properties"]
        ]

    plugins = [group.load(name) for group in registry.GROUPS for name in group.names()]
    models = [
        Tables,
        ExperimentFile,
        World,
        *KINDS.values(),
        *(plugin.settings_type for plugin in plugins),
    ]
    names = [key for model in models for key in keys(model.model_json_schema())]
    names += [*Code, *(column.removeprefix("next_") for column in StepRow._fields)]
    quoted = " ".join(re.findall(r"`([^`\n]+)`", "".join(PAGES.values())))
    assert set(names) - set(re.findall(r"\w+", quoted)) == set()


@pytest.mark.usefixtures("broker")
def test_every_request_has_a_line_that_works_as_pasted(tmp_path, port):
    lines = [shlex.split(line) for line in block("mqtt", "sh").splitlines()]
    names = [line[2].rpartition("/")[2] for line in lines]
    assert sorted(names) == sorted(REQUESTS)
    config = write_config(tmp_path, quick(port) | {"arena": None, "task": None})
    with service(config), LiveRig(port) as rig:
        rig.until_online()
        for name, line in zip(names, lines, strict=True):
            if name in ("resume", "move"):
                rig.put_back()
            subprocess.run([*line, "-h", "127.0.0.1", "-p", str(port)], check=True)
            [response] = rig.until(partial(rig.responses, name))
            assert response["status"] == "ok", (name, response)
            if name == "start":
                rig.until_steps(1)
            elif name == "pause":
                rig.until_mode("paused")


def test_the_asyncapi_document_is_current_and_its_references_resolve():
    text = (ROOT / "docs" / "asyncapi.json").read_text()
    document = json.loads(text)
    assert document == asyncapi_document(), "run `ramd asyncapi` again"
    for reference in re.findall(r'"\$ref": "#/(.*?)"', text):
        assert reduce(dict.get, reference.split("/"), document)
    addresses = {channel["address"] for channel in document["channels"].values()}
    assert addresses > {f"ramd/{{name}}/request/{name}" for name in REQUESTS}


def test_the_example_policy_shows_its_path(tmp_path):
    exec(block("live-view", "python"), namespace := {})
    problem = make_setup(load_config(write_config(tmp_path))).problem
    path = LAYERS["path"](namespace["Straight"](), problem, Inspect(layer="path"), iter)["path"]
    assert (path[:2], path[-1][0] > 2) == ([[0.25, 0.35], [0.35, 0.35]], True)


@pytest.mark.usefixtures("needs_mosquitto")
def test_under_the_example_acl_a_watcher_can_only_look_and_stop(tmp_path, port):
    (acl := tmp_path / "acl").write_text(block("mqtt", "text"))
    (accounts := tmp_path / "accounts").write_text("ramd:a\noperator:b\nwatcher:c\n")
    subprocess.run(["mosquitto_passwd", "-U", accounts], check=True)
    config = write_config(tmp_path, quick(port) | {"mqtt.username": "ramd", "mqtt.password": "a"})
    with (
        mosquitto(tmp_path, port, f"password_file {accounts}", f"acl_file {acl}"),
        service(config),
        LiveRig(port, ("watcher", "c")) as watcher,
        LiveRig(port, ("operator", "b")) as operator,
    ):
        watcher.until_online()
        watcher.client.publish("ramd/rover/request/start", json.dumps({}), qos=1).wait_for_publish()
        watcher.ok("estop")
        operator.ok("clear")
        assert (operator.ok("status")["mode"], operator.responses("start")) == ("idle", [])


def test_the_example_experiment_is_valid(tmp_path):
    experiment = parse_experiment(tomllib.loads(block("experiments", "toml")), tmp_path)
    assert len(list_trials(experiment)) == 2 * 5 * 10


def test_the_python_examples_print_what_they_say(capsys):
    for code in re.findall(r"```python\n(.*?)```", page("python"), re.DOTALL):
        exec(code, {})
        assert capsys.readouterr().out.splitlines()[-1] == code.rpartition("# ")[2].strip()
