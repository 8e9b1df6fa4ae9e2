"""The workflow's own files: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = PACKAGE.parents[1]
ROOT = _CHECKOUT if PACKAGE.parent.name == "workflow" else PACKAGE / "bundled"

SNAKEFILE = ROOT / "Snakefile"
DEMO_STUDY = ROOT / "config" / "demo.yaml"
EXAMPLES = ROOT / "config" / "examples"
