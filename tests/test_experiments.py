"""`ramd experiment`, `plot`, `export` and `replicate`, as users run them."""

import csv
import io
import json
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from functools import partial

import numpy as np
import pytest
from distributed import LocalCluster
from matplotlib.figure import Figure
from PIL import Image

from ramd.experiments import claims, statistics
from ramd.experiments.design import parse_experiment
from ramd.experiments.replication import NAMES, judge, load_replication, trials_of
from ramd.experiments.report import write_report
from ramd.experiments.results import read_groups
from ramd.experiments.simulated import list_trials, play, play_all
from ramd.journal.folder import claim
from ramd.journal.schema import read_only
from ramd.sim.world import BUNDLED
from ramd.world.errors import UserError
from tests.rigs.configs import write_config
from tests.rigs.live import RAMD, LiveRig, child, quick, ramd, service, until

FILE = """
worlds = ["mine.toml"]
episodes = 4
seeds = 5

[agents."=$x^$"]
name = "q-learning"

[agents.ram-rmax]
grid = { columns = 16, rows = 16, headings = 12 }
sweep = { known_after = [1, 3] }
"""


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def run_ok(*arguments):
    done = ramd(*arguments)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    (folder / "mine.toml").write_text((BUNDLED / "sandbag.toml").read_text())
    (folder / "trial.toml").write_text(FILE)
    run_ok("experiment", folder / "trial.toml", "--workers", 1)
    return folder


def table(folder, name):
    return (folder / f"{name}.csv").read_text()


def test_it_writes_a_tidy_table_a_summary_and_plots(finished):
    out = finished / "trial-results"
    episodes, summary = rows(table(out, "episodes")), rows(table(out, "summary"))
    assert len(episodes) == 3 * 5 * 4
    assert {row["agent.known_after"] for row in episodes} == {"", "1", "3"}
    [best] = [
        r for r in summary if (r["label"], r["measure"]) == ("ram-rmax known_after=1", "reward")
    ]
    own = [float(row["reward"]) for row in episodes if row["label"] == best["label"]]
    assert float(best["low"]) < float(best["mean"]) == pytest.approx(np.mean(own), abs=1e-6)
    assert (best["baseline"], float(best["p_value"]) < 0.05) == ("'=$x^$", True)
    for kind in "reward", "paths", "values", "outcomes-x-run-1":
        assert np.array(Image.open(out / f"mine-{kind}.png")).std() > 10


def test_export_and_plot_give_the_same_statistics(finished, tmp_path):
    results = "--results", finished / "trial-results"
    for name in "summary", "episodes":
        assert run_ok("export", *results, "--all", "--table", name).stdout == table(
            results[1], name
        )
    chosen = "--label", "=$x^$", "--run", 6
    assert {row["run"] for row in rows(run_ok("export", *results, *chosen).stdout)} == set("123456")
    run_ok("plot", *results, *chosen, "--out", tmp_path, "--format", "pdf")
    assert (tmp_path / "mine-reward.pdf").read_bytes().startswith(b"%PDF")
    assert rows(table(tmp_path, "summary"))[0] == rows(table(results[1], "summary"))[0]
    assert "did you mean" in ramd("plot", *results, "--label", "ram-rmax known_after=2").stderr


def test_values_are_drawn_where_they_lie(tmp_path, monkeypatch):
    """A track's table spans its locations, and not the whole arena."""
    design = {"worlds": ["two-slope"], "episodes": 1, "seeds": 1, "agents": {"q-learning": {}}}
    with claim(tmp_path, "--out") as state:
        list(play_all(list_trials(parse_experiment(design, tmp_path)), map, state.journal))
    with read_only(tmp_path) as database:
        groups = read_groups(database, [1])
    figures = {}
    monkeypatch.setattr(Figure, "savefig", lambda f, path, **_: figures.update({path.stem: f}))
    write_report(tmp_path, groups, tmp_path, "png")
    [image] = figures["two-slope-values"].axes[0].images
    assert image.get_extent() == pytest.approx([0, 17 * 0.087, -0.3, 0.3])


def test_a_dask_cluster_gives_the_same_results(finished, tmp_path):
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        where = "--dask", cluster.scheduler_address, "--out", tmp_path, "--format", "svg"
        run_ok("experiment", finished / "trial.toml", *where)
        ran = cluster.scheduler.task_prefixes.values()
        assert sum(sum(prefix.state_counts.values()) for prefix in ran) >= 15
    assert table(tmp_path, "episodes") == table(finished / "trial-results", "episodes")
    assert b"<svg" in (tmp_path / "mine-paths.svg").read_bytes()


def started_at(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/journal.sqlite3?mode=ro", uri=True)) as database,
    ):
        return database.execute("SELECT started_at FROM runs").fetchall()
    return []


def test_two_workers_and_an_interruption_change_nothing(finished, tmp_path):
    endless = finished / "endless.toml"
    endless.write_text(FILE + "[agents.rmax]\nepisodes = 1000000\n")
    command = [*RAMD, "experiment", endless, "--workers=2", f"--out={tmp_path}"]
    # Tests that run in a shell's background inherit an ignored SIGINT.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with child(command, tmp_path / "log", preexec_fn=hear_ctrl_c) as process:
        until(lambda: len(started_at(tmp_path)) == 15)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert "Traceback" not in (tmp_path / "log").read_text()
    before = started_at(tmp_path)
    run_ok("experiment", finished / "trial.toml", "--out", tmp_path)
    assert started_at(tmp_path) == before
    assert table(tmp_path, "episodes") == table(finished / "trial-results", "episodes")


def test_a_changed_world_or_setting_is_never_served_from_old_results(finished):
    def names(**changes):
        data = {"worlds": ["other.toml"], "agents": {"rmax": changes}}
        return {trial.name for trial in list_trials(parse_experiment(data, finished))}

    (world := finished / "other.toml").write_text((BUNDLED / "sandbag.toml").read_text())
    first = names()
    assert first == names(known_after=4)
    assert not first & (names(known_after=5) | names(episodes=3))
    world.write_text(world.read_text().replace("0.67", "0.5"))
    assert not first & names()


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"seed": 3}, "seed: unknown key; did you mean 'seeds'"),
        ({"worlds": []}, "worlds: missing"),
        ({"worlds": ["sandbags"]}, "did you mean 'sandbag'"),
        ({"worlds": ["sandbag"] * 2}, "two are called"),
        ({"agents": {"mine": {}}}, "agents.mine.name: 'mine' is not installed"),
        ({"agents": {"naive": {}}}, "in sandbag, agents.naive.name: .* needs the track task"),
        ({"agents": {"rmax": {"sweep": {"known": [1]}}}}, "agents.rmax.known: unknown key"),
        ({"agents": {"rmax": {"sweep": {k: [0] * 99 for k in "abcdef"}}}}, "over the limit"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, changes, complaint):
    data = {"worlds": ["sandbag"], "agents": {"rmax": {}}} | changes
    with pytest.raises(UserError, match=complaint):
        list_trials(parse_experiment(data, tmp_path))


def test_interleaving_gives_every_agent_the_same_mean_place(tmp_path):
    agents = {name: {"name": "rmax"} for name in "abc"}
    order = [
        e.label for e, _ in parse_experiment({"seeds": 4, "agents": agents}, tmp_path).interleaved()
    ]
    assert "".join(order) == "abccbabcaacb"
    assert {sum(n for n, label in enumerate(order) if label == name) for name in "abc"} == {22}


@pytest.mark.usefixtures("broker")
def test_on_the_robot_it_outlives_a_crash_and_records_the_voltage(tmp_path, port):
    config, file = write_config(tmp_path, quick(port)), tmp_path / "pair.toml"
    file.write_text("episodes = 2\nseeds = 2\n[agents.q-learning]\n[agents.rmax]\n")
    command = [*RAMD, "experiment", file, "--robot", "--config", config]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 3
    with LiveRig(port) as rig:
        rig.ack_extras = {"battery_volts": 7.5}
        with service(config) as first:
            rig.until_online()
            rig.puts_back = False  # So that it cannot finish before the crash.
            with child(command, tmp_path / "log") as watcher:
                rig.until(lambda: rig.episodes)
                first.kill()
                first.wait()
                rig.puts_back, rig.simulation.pose = True, rig.start
                with service(config):
                    rig.until_mode("paused")
                    rig.ok("resume")
                    assert watcher.wait() == 0, (tmp_path / "log").read_text()
    episodes = rows(table(tmp_path / "pair-robot-results", "episodes"))
    assert [(row["label"], row["run"]) for row in episodes[::2]] == [
        *(("q-learning", "1"), ("q-learning", "4"), ("rmax", "2"), ("rmax", "3"))
    ]
    assert {row["battery_volts"] for row in episodes} == {"7.5"}


def test_the_intervals_cover_and_the_test_keeps_its_level():
    samples = np.random.default_rng(0).normal(size=(100, 2, 20))
    assert 86 <= sum(statistics.mean_of(one).contains(0) for one, _ in samples) <= 99
    assert sum(statistics.p_value(one, other) < 0.05 for one, other in samples) <= 10
    assert statistics.p_value(np.arange(5.0), np.arange(5.0) + 9) == pytest.approx(
        2 / 252, abs=0.003
    )
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert statistics.cumulative_band([[1, 1, 5], [3, 3]])[0].tolist() == [2, 4, 9]


def test_verdicts_follow_the_runs():
    low, high = np.arange(10.0), np.arange(10.0) + 6
    pairs = [
        (claims.figure("", 5, low, 5, ".0f", "why"), claims.figure("", 9, low, 5, ".0f", "why")),
        (claims.usually("", low > 0, "why"), claims.usually("", low > 3, "why")),
        (
            claims.exceeds("", high, low, ".0f", "why"),
            claims.exceeds("", low + 1, low, ".0f", "why"),
        ),
        (
            claims.alike("", low + 1, low, 5, ".0f", "why"),
            claims.alike("", high, low, 5, ".0f", "why"),
        ),
    ]
    for holds, fails in pairs:
        assert (holds[3:5], fails[3:5]) == ((True, None), (False, "why"))


@pytest.mark.parametrize("name", NAMES)
def test_each_replication_judges_its_claims(name):
    replication = load_replication(name)
    trials = [trial for trial in trials_of(replication, 0) if trial.seed < 2]
    found = judge(replication, trials, [play(*trial[1:]) for trial in trials])
    assert len(found) >= 4
    assert any(claim.reproduced for claim in found)
    assert all(
        np.isfinite(claim.interval).all() and claim.reproduced != bool(claim.cause)
        for claim in found
    )


def test_replicate_ends_with_its_claims_as_json(tmp_path):
    done = run_ok("replicate", "two-slope", "--json", "--seed", 1, "--out", tmp_path)
    found = json.loads(done.stdout.splitlines()[-1])["claims"]
    assert all({"claim", "published", "measured", "reproduced", "cause"} <= set(c) for c in found)
    assert [claim["reproduced"] for claim in found[:3]] == [True] * 3
    assert (tmp_path / "two-slope-clusters.png").exists()
