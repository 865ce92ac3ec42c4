"""How far a long step has come: a bar on a terminal, and otherwise a line a minute in the log."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)


class _Log:
    def write(self, text: str) -> None:
        if text.strip():
            log.info("%s", text.strip())


def progress(items: Iterable[Any] | None, title: str, total: int | None = None) -> tqdm:
    """Wrap `items`, or count to `total`. A quick step shows nothing."""
    if sys.stderr.isatty():
        return tqdm(items, title, total, leave=False, delay=2)
    line = "{desc}: {percentage:.0f}% after {elapsed}"
    timing = {"delay": 60, "mininterval": 60, "miniters": 1}
    return tqdm(items, title, total, file=_Log(), bar_format=line, **timing)
