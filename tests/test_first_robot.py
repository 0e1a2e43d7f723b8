"""The first-robot page, with an emulated NXT, a rendered room and a browser."""

import math
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.studio import BOARD
from ramd.config.calibration import CalibrationFile
from ramd.sim.physics import Simulation
from ramd.sim.world import World
from ramd.testing import SerialLine
from ramd.world.calibration import Mount
from ramd_nxt.emulator import EmulatedNxt
from tests.rigs.browser import pointing, press
from tests.rigs.live import RAMD, child, until
from tests.rigs.room import Room
from tests.rigs.stream import mjpeg_stream

PAGE = Path(__file__).parents[1].joinpath("docs/first-robot.md").read_text()
# To try an installed copy, give the path of its `ramd`.
PROGRAM = [os.environ["RAMD_PROGRAM"]] if "RAMD_PROGRAM" in os.environ else RAMD


class Person:
    """Holds the board still for three frames at a time, until told to stop."""

    def __init__(self, room, simulation):
        self.room, self.simulation, self.has_board, self._frames = room, simulation, True, []

    def picture(self):
        if self.has_board and not self._frames:
            self._frames = [[self.room.studio.held_up(BOARD)]] * 3
        board = [self._frames.pop()] if self._frames else []
        return self.room.studio.photograph(self.room.robot(self.simulation.pose), *board)


def test_the_page_leads_from_nothing_to_the_goal(tmp_path, port, page):
    robot = {"start": {"x": 0.5, "y": 0.5}, "top_speed": 0.4}
    simulation = Simulation(World(robot=robot, floors={"floor": {"color": "#808080"}}))
    person = Person(Room(mount=Mount(0.12, 0.02j, math.radians(8))), simulation)
    with SerialLine(EmulatedNxt(simulation)) as brick, mjpeg_stream(person.picture, 20) as url:
        text = PAGE.replace("usb --camera 0", f"{brick.path} --camera {url} --resolution 640x480")
        init, marker, calibrate, doctor, run = (
            [*PROGRAM, *shlex.split(line)] for line in re.findall(r"```sh\nramd (.*)", text)
        )
        here = {"cwd": tmp_path, "text": True, "stdout": subprocess.PIPE}
        subprocess.run(init, check=True, **here)
        config = tmp_path / "config.toml"  # Other tests run beside this one.
        ports = config.read_text().replace("# url =", f"port = {port}\n# url =")
        config.write_text(ports.replace("port = 8750", "port = 0"))
        subprocess.run(marker, check=True, **here)
        with subprocess.Popen(calibrate, **here) as calibrating:
            for line in calibrating.stdout:
                print(line, end="")
                person.has_board &= not line.startswith("Lens")
        assert calibrating.returncode == 0
        mount = CalibrationFile.read(tmp_path / "calibration.toml").marker.build()
        assert mount == pytest.approx(person.room.mount, abs=0.02)
        report = subprocess.run(doctor, check=False, **here).stdout
        assert report.endswith("Next, see to: set-up.\n"), report

        with child(run, log := tmp_path / "ramd.log", cwd=tmp_path):
            page.goto(until(lambda: re.search(r"http://127[\d.:]+/(?!video)", log.read_text()))[0])
            expect(page.locator("#stage.on-picture")).to_be_visible()
            x, y, _ = simulation.pose
            at = pointing(page, "robot", (x - 0.1, y - 0.1), (x + 0.1, y + 0.1))
            page.get_by_label("Boundary", exact=True).check()
            for corner in (0.1, 0.1), (1.4, 0.1), (1.4, 0.9), (0.1, 0.9):
                page.mouse.click(*at(*corner))
            page.get_by_label("Start", exact=True).check()
            press(page, "Use the robot")
            page.get_by_label("Goal", exact=True).check()
            page.mouse.click(*at(1.0, 0.55))
            press(page, "Save and apply")
            expect(page.locator("#saving")).to_have_text("Saved and applied.")
            page.get_by_role("link", name="Live").click()
            press(page, "Start")
            expect(page.locator("#mode")).to_have_text("Running")
            expect(page.locator("#mode")).to_have_text("Resetting")
            page.screenshot(path=tmp_path / "arrived.png")
    assert math.dist(simulation.pose[:2], (1.0, 0.55)) < 0.13
