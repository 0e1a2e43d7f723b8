"""Run the service, and inspect what it would run."""

import json
import os

from ramd.cli.options import AsJson, ConfigFile


def run(config: ConfigFile) -> None:
    """Run the service. It comes up and moves nothing."""
    from ramd.app.logs import configure_logs
    from ramd.app.service import run_service
    from ramd.config.loading import load_config

    configure_logs()
    run_service(load_config(config))
    # All is closed. A thread that is still inside OpenCV would abort a normal interpreter exit.
    os._exit(0)


def check(config: ConfigFile, as_json: AsJson = False) -> None:
    """Validate a configuration, without touching any device."""
    from ramd.app.wiring import make_setup
    from ramd.config.loading import load_config

    loaded = load_config(config)
    setup = make_setup(loaded)
    if as_json:
        print(json.dumps(setup.settings, indent=2))
        return
    print(f"{config} is valid.")
    print(f"  robot: {loaded.robot.name}, with actions {', '.join(setup.problem.actions)}")
    print(f"  pose: {loaded.pose.name}")
    print(f"  agent: {loaded.agent.name}")
    for name in setup.classifiers:
        terrain = setup.problem.terrain.get(name)
        print(f"  terrain.{name}: {f'{terrain.count} classes' if terrain else 'from the camera'}")
    start = setup.problem.task.start
    if not loaded.arena.may_move_from(start.x, start.y):
        print("  But task.start is within robot.max_move_metres of the edge of arena.safe, so no")
        print("  move can be sent from there. Set that to the robot's true longest move.")


def plugins(as_json: AsJson = False) -> None:
    """List the installed robots, cameras, pose sources, classifiers and agents."""
    from ramd.registry import GROUPS

    names = {group.name: group.names() for group in GROUPS}
    lines = (f"{group}: {', '.join(members)}" for group, members in names.items())
    print(json.dumps(names) if as_json else "\n".join(lines))


COMMANDS = (check, plugins)
