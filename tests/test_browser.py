"""The live view in headless Chromium, on a real daemon."""

import csv
import re
import tomllib

import pytest
from playwright.sync_api import expect

from ramd.app.demo import free_port
from ramd.config.starter import Wishes, first_config
from tests.rigs.browser import pointing, press
from tests.rigs.configs import write_config
from tests.rigs.live import LiveRig, is_listening, quick, service, until

TOKEN = "0123456789abcdef"
MARKUP = "<b id=x>back</b>"


@pytest.mark.usefixtures("broker")
def test_a_run_is_started_steered_halted_and_taken_up_after_a_crash(tmp_path, port, page):
    changes = {"web": {"port": free_port()}, "robot.settle_seconds": 0.05, "agent": None}
    changes[f"actions.{MARKUP}"] = {"left": -0.5, "right": -0.5, "seconds": 0.2}
    config, mode = write_config(tmp_path, quick(port, **changes)), page.locator("#mode")
    with LiveRig(port) as rig:
        with service(config):
            rig.until_online()
            page.goto(rig.web_url)
            expect(page.get_by_role("button", name="Pause")).to_be_disabled()
            press(page, MARKUP)
            assert rig.until(lambda: rig.commands)[0]["action"] == MARKUP
            expect(page.locator("#x")).to_have_count(0)
            rig.ok("status")

            press(page, "Start")
            expect(page.locator("#progress")).to_have_text(re.compile(r"Run 1 · episode [2-9]"))
            expect(page.locator("#rewards .chart title").first).to_contain_text("Episode 1")
            expect(page.locator("#fans li").first).to_have_text(re.compile(r"left [1-9]"))
            for kind in "trail.past", "plan":
                line = page.locator(f"#stage .{kind} .line")
                expect(line).to_have_attribute("d", re.compile("L"))
            for layer in "Values", "Policy":
                page.get_by_label(layer).check()
            expect(page.locator("#legend")).to_contain_text(re.compile(r"value -?\d.*forward"))

            page.mouse.click(*pointing(page, "boundary", (0, 0), (2, 1.5))(1.5, 0.3))
            expect(page.locator("#toast")).to_contain_text("The goal is now at")
            goal = rig.ok("history", run=1)["task"]["goal"]
            assert (goal["x"], goal["y"]) == pytest.approx((1.5, 0.3), abs=0.01)

            rig.tracks = False
            expect(page.locator("#why")).to_contain_text(re.compile("Pose: .* goes on by itself"))
            expect(page.locator("#warning")).to_contain_text("The robot is not seen")
            rig.tracks, stops = True, len(rig.stops)
            press(page, "Emergency stop")
            expect(mode).to_have_text("Halted")
            rig.until(lambda: rig.mode == "halted" and len(rig.stops) > stops)

        expect(page.locator("#link")).to_contain_text("what you see is stale")
        expect(page.get_by_role("button", name="Clear the stop")).to_be_disabled()
        with service(config):
            expect(page.locator("#link")).to_be_hidden()
            expect(mode).to_have_text("Halted")
            press(page, "Clear the stop")
            rig.put_back()
            press(page, "Resume")
            rig.until_steps(2)
            page.route("**/request/estop*", lambda route: route.abort())  # The socket must do.
            page.keyboard.press("Escape")
            expect(mode).to_have_text("Halted")

            page.get_by_role("link", name="Runs").click()
            expect(page.locator("#replay-of")).to_have_text("Run 1")
            expect(page.locator("#replaying")).to_contain_text("Step")
            page.get_by_label("Episode", exact=True).fill("1")
            page.keyboard.press("Enter")
            steps = rig.episodes[0]["steps"]
            expect(page.locator("#replaying")).to_contain_text(f"Step {steps} of {steps} ")
            press(page, "Play")
            expect(page.locator("#replaying")).to_contain_text(re.compile(rf"Step \d of {steps} "))
            with page.expect_download() as download:
                page.get_by_role("link", name="Download CSV").click()
            rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
            assert len(rows) == rig.ok("runs")["runs"][0]["steps"] >= len(rig.steps)


def test_on_a_phone_with_a_token_the_set_up_is_drawn_on_the_picture_and_saved(tmp_path, port, page):
    config, web_port = tmp_path / "config.toml", free_port()
    text = first_config(Wishes("rover", "sim", "demo", "sim", (0, 0), None, None, None), config)
    text = text.replace("port = 8750", f'port = {web_port}\ntoken = "{TOKEN}"')
    text = text.replace("# url =", f"port = {port}\n# url =").partition("[arena]")[0]
    config.write_text(text)
    page.set_viewport_size({"width": 390, "height": 844})
    with service(config):
        until(lambda: is_listening(web_port))
        page.goto(f"http://127.0.0.1:{web_port}/")
        page.get_by_label("needs its token").fill(TOKEN)
        press(page, "Connect")
        expect(page.locator("#why")).to_contain_text("no [arena] or [task] yet")
        expect(page.locator("#stage.on-picture")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        # The picture is in register: the demo's carpet is blue, and the wood around it brown.
        page.evaluate("scrollTo(0, 0)")
        at = pointing(page, "robot", (0.16, 0.26), (0.34, 0.44))
        blueness = """([u, v]) => {
            const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
            const pixel = canvas.getContext("2d").getImageData(u - box.x, v - box.y, 1, 1).data;
            return pixel[2] > pixel[0];
        }"""
        places = (1.95, 1.45), (2.05, 1.45), (1.95, 1.55), (0.05, 0.05), (-0.05, 0.05)
        assert [page.evaluate(blueness, at(*p)) for p in places] == [
            True,
            False,
            False,
            True,
            False,
        ]

        def draw(tool, *points):
            page.get_by_label(tool, exact=True).check()
            page.evaluate("scrollTo(0, 0)")
            for point in points:
                page.mouse.click(*at(*point))

        drawn = {
            "boundary": [(0, 0), (2, 0), (2, 1.5), (0, 1.5)],
            "safe": [(-0.2, -0.2), (2.2, -0.2), (2.2, 1.7), (-0.2, 1.7)],
        }
        hole = [(1.2, 0.2), (1.6, 0.2), (1.4, 0.6)]
        draw("Boundary", *drawn["boundary"])
        draw("Holes", *hole)
        draw("Table edge", *drawn["safe"])
        draw("Start")
        press(page, "Use the robot")
        draw("Goal", (1.4, 0.3))
        press(page, "Save and apply")
        expect(page.locator("#saving")).to_contain_text(re.compile("Not saved: task.goal.*outside"))
        expect(page.get_by_role("button", name="Emergency stop")).to_be_in_viewport()
        assert config.read_text() == text

        page.locator("#stage").focus()
        for key in "ArrowUp", "ArrowUp", "Enter":
            page.keyboard.press(key)
        press(page, "Save and apply")
        expect(page.locator("#saving")).to_have_text("Saved and applied.")
        assert config.read_text().startswith(text)
        saved = tomllib.loads(config.read_text())
        for got, wanted in (
            *((saved["arena"][key], corners) for key, corners in drawn.items()),
            (*saved["arena"]["holes"], hole),
        ):
            assert got == [pytest.approx(corner, abs=0.02) for corner in wanted]
        assert saved["task"]["start"]["x"] == pytest.approx(0.25, abs=0.01)
        assert saved["task"]["goal"]["y"] > 0.9

        page.get_by_role("link", name="Live").click()
        press(page, "Start")
        expect(page.locator("#progress")).to_have_text(re.compile(r"step [1-9]"))
