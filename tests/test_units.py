import re
import shutil
import subprocess
from pathlib import Path

import pytest

UNITS = Path(__file__).parents[1] / "systemd"


def test_the_template_differs_only_in_its_name_file_and_folder():
    single, template = (
        (UNITS / n).read_text().splitlines() for n in ("ramd.service", "ramd@.service")
    )
    differing = [a.partition("=")[0] for a, b in zip(single, template, strict=True) if a != b]
    assert differing == ["Description", "ExecStart", "StateDirectory"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", ["ramd.service", "ramd@.service"])
def test_systemd_accepts_the_unit_and_rates_it_well_confined(tmp_path, name):
    unit = tmp_path / name.replace("@", "@rover")
    unit.write_text(re.sub(r"ExecStart=\S+", "ExecStart=/bin/true", (UNITS / name).read_text()))
    for check in (
        ["verify", "--recursive-errors=no"],
        ["security", "--offline=yes", "--threshold=25"],
    ):
        done = subprocess.run(["systemd-analyze", *check, unit], capture_output=True, check=False)
        assert done.returncode == 0, done
