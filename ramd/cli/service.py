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
    from ramd.app.wiring import check_devices, make_setup
    from ramd.config.loading import load_config

    loaded = load_config(config)
    setup, camera = make_setup(loaded), loaded.tables.camera
    notes = list(setup.notes)
    if camera and camera.awaits_calibration:  # As `ramd init` leaves it.
        notes.append("the camera has no calibration yet; run `ramd calibrate`")
    else:
        check_devices(loaded)
    if as_json:
        print(json.dumps(setup.settings, indent=2))
        return
    print(f"{config} is valid.")
    print(f"  robot: {loaded.robot.name}, with actions {', '.join(setup.moves)}")
    print(f"  pose: {loaded.pose.name}")
    print(f"  agent: {loaded.agent.name}")
    for name in setup.classifiers:
        terrain = setup.posed and setup.posed.terrain.get(name)
        print(f"  terrain.{name}: {f'{terrain.count} classes' if terrain else 'from the camera'}")
    for note in notes:
        print(f"  But {note}.")


def plugins(as_json: AsJson = False) -> None:
    """List the installed robots, cameras, pose sources, classifiers and agents."""
    from ramd.doctor.census import load_all
    from ramd.registry import GROUPS

    names, problems = {}, []
    for group in GROUPS:
        working, broken = load_all(group)
        names[group.name] = list(working)
        problems += [f"{group.name}: {problem}" for problem in broken]
    if as_json:
        print(json.dumps(names | ({"problems": problems} if problems else {})))
        return
    for kind, members in names.items():
        print(f"{kind}: {', '.join(members)}")
    for problem in problems:
        print(f"problem with {problem}")
