"""Import every installed plugin, and say what is wrong with each of those that do not work.

An import can hang or kill the interpreter, so a stranger's is first tried in a process of its own.
"""

import json
import subprocess
import sys

from ramd.registry import GROUPS, Group, P
from ramd.world.errors import UserError

IMPORT_SECONDS = 30
_VERDICT = "\nverdict: "  # The plugin may print too.


def load_all(group: Group[P]) -> tuple[dict[str, type[P]], list[str]]:
    """Those that work, and a problem for each of the others."""
    plugins, problems = {}, []
    for name in group.names():
        try:
            if not group.is_bundled(name):
                _load_apart(group, name)
            plugins[name] = group.load(name)
        except UserError as error:
            problems.append(str(error))
    return plugins, problems


def _load_apart(group: Group[P], name: str) -> None:
    try:
        trial = subprocess.run(
            [sys.executable, "-Pm", __name__, group.name, name],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=IMPORT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise group.import_error(name, f"it took over {IMPORT_SECONDS} s") from None
    _, has_verdict, verdict = trial.stdout.rpartition(_VERDICT)
    if trial.returncode or not has_verdict:
        raise group.import_error(name, f"it ended Python, with status {trial.returncode}")
    if problem := json.loads(verdict.partition("\n")[0]):
        raise UserError(problem)


def _give_verdict(group_name: str, name: str) -> None:
    [group], problem = (each for each in GROUPS if each.name == group_name), None
    try:
        group.load(name)
    except UserError as error:
        problem = str(error)
    print(_VERDICT + json.dumps(problem))


if __name__ == "__main__":
    _give_verdict(*sys.argv[1:])
