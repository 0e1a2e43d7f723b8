"""Find out what is wrong with a set-up."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from ramd.cli.options import AsJson, OptionalConfigFile
from ramd.world.errors import UserError, blaming, ungrouped


def doctor(
    config: OptionalConfigFile = None,
    lists: Annotated[
        bool, typer.Option("--list", help="Only list the ports, cameras and hubs in sight.")
    ] = False,
    wheels: Annotated[
        bool,
        typer.Option("--wheels", help="Also MOVE each wheel briefly, to see that left is left."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Try the broker, robot, camera and calibration, and say how to mend each. Nothing moves."""
    from ramd.app.logs import configure_logs

    configure_logs(logging.CRITICAL)  # Each fault is a finding, and need not be logged too.
    if lists and wheels:
        raise UserError("give --list or --wheels, not both")
    if lists:
        _list(as_json)
    elif config is None:
        raise UserError("give --config FILE, which `ramd init` writes; or --list")
    elif not _examine(config, wheels, as_json):
        raise typer.Exit(1)


def _list(as_json: bool) -> None:
    import trio

    from ramd.doctor.inventory import take_inventory

    found = trio.run(take_inventory)
    kinds = ("\n  ".join([f"{kind}:", *(lines or ["none"])]) for kind, lines in found.items())
    print(json.dumps(found) if as_json else "\n".join(kinds))


def _examine(path: Path, moves_wheels: bool, as_json: bool) -> bool:
    """Whether all is ready for a run."""
    import trio

    from ramd.config.loading import load_config
    from ramd.doctor.examination import examine
    from ramd.doctor.findings import Finding

    config, open_items = load_config(path), list[str]()

    def tell(finding: Finding) -> None:
        part, status, text = finding
        open_items.extend([part] if finding.needs_action else [])
        line = f"{part:<12} {status:<10} {text}"
        print(json.dumps(finding._asdict()) if as_json else line, flush=True)

    plain: Any = UserError, BrokenPipeError, KeyboardInterrupt
    with blaming(f"{path}: "), ungrouped(*plain):
        trio.run(examine, config, moves_wheels, tell)
    if not as_json:
        print(
            f"\nNext, see to: {', '.join(open_items)}." if open_items else "\nNo fault was found."
        )
    return not open_items
