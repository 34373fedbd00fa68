"""Run Quarto, and keep what an author needs of its messages."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.page.site import DRAFT, SITE

COLOUR = re.compile(r"\x1b\[[\d;]*m")
PROGRESS = re.compile(
    r"\s*($|Done$|Cell \d+/\d+:|\[ *\d+/\d+\]|Starting \S+ kernel|Executing '|Running script"
    r"|WARN: Error encountered when rendering|\[IPKernelApp\])"
)


def environment() -> dict[str, str]:
    """As when activated, so that Quarto's scripts and kernels use this Python."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if not shutil.which("quarto", path=path):
        raise EvalkitError(
            "Quarto is not on the path. In the evalkit checkout, run `make book` and activate "
            ".venv, or run `pip install '.[quarto]'`."
        )
    return os.environ | {"PATH": path}


def render(root: Path, *arguments: Path | str) -> list[str]:
    """Render the pages named, or else the book. Return the warnings, or raise the error."""
    result = subprocess.run(
        ["quarto", "render", *arguments],
        cwd=root,
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    said = COLOUR.sub("", result.stdout).splitlines()
    lines = [line for line in said if not PROGRESS.match(line)]
    if result.returncode:
        if "Traceback" in result.stdout:  # its last line says most, and may be out of sight
            lines = [lines[-1], "", *lines]
        raise EvalkitError("\n".join(lines) or f"Quarto stopped with status {result.returncode}.")
    if not (root / SITE).is_dir():
        raise EvalkitError(f"The preview serves {SITE}/. Set the project's output-dir to {DRAFT}.")
    return [line for line in lines if "WARN" in line]
