"""Part of one commit of a public git repository."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from slidetrial.errors import InputError, Problem


@dataclass(frozen=True)
class Upstream:
    url: str
    commit: str
    patterns: tuple[str, ...]


def fetch(upstream: Upstream, folder: Path) -> Path:
    """Check out the files that match the patterns, and download no others."""
    print(f"Fetching {upstream.url} at {upstream.commit[:10]}", file=sys.stderr)
    steps = [
        ["init", "--quiet"],
        ["remote", "add", "origin", upstream.url],
        ["sparse-checkout", "set", "--no-cone", *upstream.patterns],
        ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", upstream.commit],
        ["-c", "core.autocrlf=false", "checkout", "--quiet", upstream.commit],
    ]
    try:
        for step in steps:
            subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True, text=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        cause = (
            error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else "git is missing."
        )
        remedy = "Get a copy another way, and name its folder with --data."
        raise InputError(Problem(upstream.url, f"It could not be fetched: {cause}", remedy)) from None
    return folder
