import csv
import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from mcap.reader import make_reader

from ramd.episodes import Advance, Progress
from ramd.journal import history, schema
from ramd.journal.export import write_csv, write_mcap
from ramd.journal.folder import claim
from ramd.journal.reading import StepRow, find_runs, list_runs, read_steps
from ramd.journal.records import RunRecord, read_record
from ramd.world.arena import Bounds
from ramd.world.errors import UserError
from ramd.world.pose import Pose
from ramd.world.steps import Episode, Result, Step
from ramd.world.tasks import Goal
from ramd.world.terrain import TerrainMap

TERRAIN = TerrainMap(np.array([[0, 1], [2, 0]], np.uint16), Bounds(0, 0, 2, 1))
RECORD = RunRecord(
    "ram-rmax", {"known_after": 3}, 7, Goal(1, 1, 0.1), {"f": TERRAIN}, {}, Progress(5)
)
STEPS = [
    Step(
        episode,
        number,
        "-left",
        Pose(0.1, 0.2, 0),
        Pose(0.1, 0.3, np.pi / 2),
        -0.01,
        1,
        number == 2,
    )
    for episode, number in [(1, 1), (1, 2), (2, 1)]
]


@pytest.fixture
def folder(tmp_path):
    with claim(tmp_path) as state:
        run = state.journal.begin(RECORD._replace(label='=HYPERLINK("x");@a,\nb'), {})
        for step in STEPS:
            episode = Episode(1, 2, -0.02, Result.TIMEOUT) if step.number == 2 else None
            state.journal.record(run, Advance(Progress(5), step, episode, 7.5))
    return tmp_path


def history_of(folder, run=1, up_to=(9, 0), discarded=()):
    batches = history.read_history(folder, run, Progress(None, *up_to), discarded)
    return [step for batch in batches for step in batch]


def test_history_is_read_in_batches_up_to_a_step_and_without_discards(folder, monkeypatch):
    monkeypatch.setattr(history, "BATCH", 1)
    assert history_of(folder) == STEPS
    assert history_of(folder, up_to=(2, 0)) == STEPS[:2]
    assert history_of(folder, discarded={1}) == STEPS[2:]


def rows_of(folder):
    with schema.read_only(folder) as database:
        return list(read_steps(database, find_runs(database)[-1]))


def test_a_run_comes_back_as_it_was_written(folder):
    with claim(folder) as state:
        run, record = state.journal.unfinished()
        assert history_of(folder, run) == STEPS
    assert record[:4] == RECORD[:4]
    assert record.progress == Progress(5, episode=2, steps=1, reward=-0.01)
    np.testing.assert_array_equal(record.terrain["f"].labels, TERRAIN.labels)


def test_a_step_cannot_be_written_twice_and_takes_its_episode_with_it(folder):
    with claim(folder) as state:
        with pytest.raises(sqlite3.IntegrityError):
            state.journal.record(1, Advance(Progress(), STEPS[0], None))
        taken = Episode(1, 1, 0, Result.GOAL)
        with pytest.raises(sqlite3.IntegrityError):
            state.journal.record(1, Advance(Progress(), STEPS[2]._replace(number=2), taken))
        assert history_of(folder) == STEPS


def test_it_can_be_read_beside_the_daemon_and_shows_what_was_discarded(folder):
    with claim(folder) as state:
        state.journal.discard(1, 1)
        assert [(row.discarded, row.result) for row in rows_of(folder)] == [
            (1, None),
            (1, "timeout"),
            (0, None),
        ]
        with schema.read_only(folder) as database:
            assert list_runs(database)[0][-3:] == (1, 0, 3)
            with pytest.raises(UserError, match="no run 9"):
                find_runs(database, [9])


def test_another_program_that_opens_the_journal_does_not_take_the_daemons_log_away(folder):
    """The last program to close a database deletes its log, so the daemon must keep its lock."""
    count = "SELECT count(*) FROM steps"
    script = (
        f"import sqlite3; other = sqlite3.connect({str(folder / schema.FILE_NAME)!r}); "
        f"print(*other.execute({count!r}).fetchone()); other.close()"
    )
    counts = []
    with claim(folder) as state:
        for number in 2, 3:
            state.journal.record(1, Advance(Progress(), STEPS[2]._replace(number=number), None))
            history_of(folder)
            counts.append(int(subprocess.check_output([sys.executable, "-c", script])))
    assert counts == [4, 5]


def test_a_file_given_as_the_folder_is_named(folder):
    with pytest.raises(UserError, match=r"cannot read .*: Not a directory"):
        rows_of(folder / schema.FILE_NAME)


def test_csv_keeps_text_as_text_and_numbers_as_numbers(folder):
    write_csv(StepRow._fields, rows_of(folder), text := io.StringIO())
    row = next(csv.DictReader(io.StringIO(text.getvalue())))
    assert (row["label"], row["action"]) == ('\'=HYPERLINK("x");@a,\nb', "'-left")
    assert (row["episode"], row["reward"], row["turn_deg"]) == ("1", "-0.01", "90.0")


def test_mcap_reads_back_with_its_own_library(folder):
    write_mcap(rows_of(folder), file := io.BytesIO())
    file.seek(0)
    messages = [(c.topic, json.loads(m.data)) for _, c, m in make_reader(file).iter_messages()]
    assert [message["step"] for topic, message in messages if topic == "/step"] == [1, 2, 1]
    assert dict(messages)["/pose"]["pose"]["position"] == {"x": 0.1, "y": 0.3, "z": 0}


def alter(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: alter(path, "PRAGMA user_version = 99"), "newer"),
        (lambda path: alter(path, "PRAGMA application_id = 1"), "not a ramd journal"),
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\x55" * 8192), "damaged"),
    ],
)
def test_a_newer_or_damaged_journal_is_refused_and_left_untouched(folder, spoil, complaint):
    spoil(path := folder / schema.FILE_NAME)
    before = path.read_bytes()
    with pytest.raises(UserError, match=complaint), claim(folder):
        pass
    assert path.read_bytes() == before


def test_a_migration_applies_once_and_wholly_or_not_at_all(folder, monkeypatch):
    migrations = schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", (*migrations, "DELETE FROM steps; SELECT nonsense"))
    with pytest.raises(UserError), claim(folder):
        pass
    monkeypatch.setattr(schema, "MIGRATIONS", (*migrations, "ALTER TABLE runs ADD note TEXT"))
    for _ in range(2):
        with claim(folder):
            assert history_of(folder) == STEPS


def test_a_format_1_journal_is_read_as_it_is_and_migrated_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / schema.FILE_NAME)) as database:
        database.executescript(
            f"""{schema.MIGRATIONS[0]}
            PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = 1;
            INSERT INTO runs VALUES
                (1, 0, NULL, 'x', '0.1', 'ram-rmax', '{{}}', 7, 5, '[1, 1, 0.1]', '{{}}', '{{}}');
            INSERT INTO steps VALUES
                (1, 1, 1, '-left', 0.1, 0.2, 0, 0.1, 0.3, {np.pi / 2}, -0.01, 1, 0, NULL);"""
        )
    with schema.read_only(tmp_path) as database:
        unmigrated = read_record(database, 1)
    with claim(tmp_path) as state:
        assert state.journal.unfinished() == (1, unmigrated)
        assert unmigrated.progress == Progress(5, 1, 1, -0.01)
        state.journal.record(1, Advance(Progress(5), STEPS[1], Episode(1, 2, 0, Result.TIMEOUT)))
    assert history_of(tmp_path) == STEPS[:2]


def test_an_agent_that_forgets_is_given_the_first_batch_and_the_latest_steps(folder, monkeypatch):
    monkeypatch.setattr(history, "BATCH", 1)
    for latest, expected in (1, STEPS[::2]), (2, STEPS), (9, STEPS):
        batches = history.read_history(folder, 1, Progress(5, episode=2, steps=1), (), latest)
        assert [step for batch in batches for step in batch] == expected
