"""What produced these results: versions, seeds, hashes and hardware."""

import json
import os
import platform
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from slidetrial import __version__, layout
from slidetrial.files import digest, file_digest, write_text
from slidetrial.study.protocol import Study

RESULTS_FORMAT = 1
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "pingouin", "numba", "seaborn", "snakemake")
IMAGING_LIBRARIES = ("torch", "onnxruntime", "openslide-python", "tifffile")


def write_provenance(study: Study) -> dict[str, Any]:
    wanted = LIBRARIES + IMAGING_LIBRARIES * (len(study.imported) < len(study.models))
    installed = {name: found.version for name in wanted for found in metadata.distributions(name=name)}
    record = {
        "format": RESULTS_FORMAT,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": study.seed,
        "draws": study.draws,
        "protocol_sha256": digest(study.model_dump_json()),
        "tables_sha256": {source.file: file_digest(study.locate(source.file)) for source in study.sources},
        "versions": {"slidetrial": __version__, "python": platform.python_version(), **installed},
        "hardware": {"system": platform.system(), "machine": platform.machine(), "cores": os.cpu_count()},
    }
    write_text(layout.PROVENANCE, json.dumps(record, indent=2, ensure_ascii=False) + "\n")
    return record
