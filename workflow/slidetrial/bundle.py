"""The workflow's own files: beside the package in a checkout, inside it in a wheel."""

from functools import cache
from pathlib import Path

from slidetrial.files import digest, file_digest

PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = PACKAGE.parents[1]
ROOT = _CHECKOUT if PACKAGE.parent.name == "workflow" else PACKAGE / "bundled"

SNAKEFILE = ROOT / "Snakefile"
DEMO_STUDY = ROOT / "config" / "demo.yaml"
EXAMPLES = ROOT / "config" / "examples"


@cache
def code_digest(part: str) -> str:
    """The hash of a subpackage's source, or of one module's. Snakemake does not watch imported code."""
    root = PACKAGE / part
    files = [root] if root.is_file() else sorted(root.rglob("*"))
    return digest([file_digest(f) for f in files if f.is_file() and "__pycache__" not in f.parts])
