"""A disposable cache of what is costly to compute, in files named by everything that can change them.

An entry is written whole or not at all, so jobs can share the store without locks and a killed job keeps
what it finished. Deleting the folder is always safe.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from slidetrial.files import replacing, write_text
from slidetrial.models.outputs import Columns

BYPASS = "SLIDETRIAL_BYPASS_STORE"


class Store:
    """With `SLIDETRIAL_BYPASS_STORE=1`, only entries that this very object wrote count as present."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._bypass = os.environ.get(BYPASS) == "1"
        self._written: set[Path] = set()

    def path(self, kind: str, key: str) -> Path:
        return self._folder / kind / key[:2] / key[2:]

    def has(self, path: Path) -> bool:
        return path in self._written or (not self._bypass and path.exists())

    def remembered(self, kind: str, key: str, compute: Callable[[], Any]) -> Any:
        """A value that JSON can hold, computed only if it is not there."""
        path = self.path(kind, key)
        if not self.has(path):
            write_text(path, json.dumps(compute()))
            self._written.add(path)
        return json.loads(path.read_bytes())

    def keep_folder(self, path: Path, folder: Path) -> None:
        """Copy a folder into the store."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as aside:
            copy = shutil.copytree(folder, Path(aside, "copy"))
            if path.exists():
                path.rename(Path(aside, "old"))
            copy.rename(path)

    @contextmanager
    def appending(self, path: Path) -> Iterator[Callable[[Columns], None]]:
        """Yield a function that adds rows to an entry. They go to disk at once, whatever the slide's size."""
        with replacing(path) as temporary, ExitStack() as files:
            writers: list[pa.ipc.RecordBatchFileWriter] = []

            def append(columns: Columns) -> None:
                rows = _record_batch(columns)
                if not writers:
                    writers.append(files.enter_context(pa.ipc.new_file(str(temporary), rows.schema)))
                writers[0].write(rows)

            yield append
            if not writers:
                pa.ipc.new_file(str(temporary), pa.schema([])).close()
        self._written.add(path)


def read_parts(path: Path) -> Iterator[Columns]:
    """An entry's rows, in the parts in which they were added."""
    with pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_file(file)
        for index in range(reader.num_record_batches):
            rows = reader.get_batch(index)
            yield {name: rows[name].to_numpy_ndarray() for name in rows.schema.names}


def read_entry(path: Path) -> Columns:
    """All of an entry's rows, without the cells of pixel maps, which are large. Empty if it has no rows."""
    parts = [{name: part[name].copy() for name in part if name != "cells"} for part in read_parts(path)]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def _record_batch(columns: Columns) -> pa.RecordBatch:
    arrays = {}
    for name, values in columns.items():
        flat = pa.array(values.ravel())
        kind = pa.fixed_shape_tensor(flat.type, values.shape[1:])
        rows = pa.FixedSizeListArray.from_arrays(flat, values[0].size)
        arrays[name] = pa.ExtensionArray.from_storage(kind, rows)
    return pa.record_batch(arrays)
