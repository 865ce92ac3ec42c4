"""The `crosspgs` command. Each command imports what it needs, so that all start at once."""

import atexit
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from crosspgs import __version__
from crosspgs.cli.evaluate import evaluate
from crosspgs.cli.fit import fit
from crosspgs.cli.maps import make_map, project
from crosspgs.cli.score import score
from crosspgs.cli.study import check, init, run
from crosspgs.cli.train import train
from crosspgs.core.errors import ConvergenceError, InputError

log = logging.getLogger("crosspgs")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ConvergenceError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Polygenic scores that work for under-represented ancestries."""
    gc.set_threshold(100_000)  # Imports make many objects, and hardly any garbage.
    atexit.register(gc.freeze)  # Nor is it worth looking for any on the way out.
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    if (beside := str(Path(sys.executable).parent)) not in os.environ["PATH"].split(os.pathsep):
        os.environ["PATH"] += os.pathsep + beside  # Set-up may have put plink2 there.


for command in (init, check, run, train, fit, score, evaluate, make_map, project):
    main.add_command(command)
