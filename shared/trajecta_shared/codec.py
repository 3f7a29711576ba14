"""The stored form of the values that steps pass on. Nothing is pickled.

An array alone is a `.npy` file. Anything else is a zip: `value.json` holds the format's version,
the value, and the places in it of each array (a `.npy` member) and table (an Arrow IPC member).
"""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic_core import to_jsonable_python

VERSION = 1


def write(value: Any, file: IO[bytes]) -> None:
    if isinstance(value, np.ndarray):
        _write_member(value, file)
        return
    members: dict[str, list[str | int]] = {}
    with zipfile.ZipFile(file, "w") as archive:

        def set_aside(part: Any, place: list[str | int]) -> Any:
            if isinstance(part, dict):
                return {key: set_aside(item, [*place, key]) for key, item in part.items()}
            if isinstance(part, list | tuple):
                if part and isinstance(part[0], int | float | str):
                    return part
                return [set_aside(item, [*place, at]) for at, item in enumerate(part)]
            if isinstance(part, np.ndarray | pa.Table | pd.DataFrame):
                kind = "frame" if isinstance(part, pd.DataFrame) else "table"
                name = (
                    f"{len(members)}.{'npy' if isinstance(part, np.ndarray) else kind + '.arrow'}"
                )
                members[name] = place
                with archive.open(name, "w", force_zip64=True) as member:
                    _write_member(part, member)
                return None
            return part

        rest = {"version": VERSION, "value": set_aside(value, ["value"]), "members": members}
        archive.writestr("value.json", json.dumps(rest, default=to_jsonable_python))


def check_whole(file: IO[bytes]) -> None:
    """Raises ValueError for an array that is cut off. A zip shows its own damage as it is read."""
    if _is_array(file):
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if file.tell() + math.prod(shape) * dtype.itemsize != file.seek(0, io.SEEK_END):
            raise ValueError("The array is cut off.")


def read(file: IO[bytes], path: Path | None) -> Any:
    """Given its `path`, an array is mapped, so that the slots of a worker share its memory."""
    if _is_array(file):
        return np.asarray(np.load(path, mmap_mode="c") if path else np.load(file))
    with zipfile.ZipFile(file) as archive:
        stored = json.loads(archive.read("value.json"))
        for name, (*parents, last) in stored["members"].items():
            holder = stored
            for key in parents:
                holder = holder[key]
            with archive.open(name) as member:
                if name.endswith(".npy"):
                    holder[last] = np.lib.format.read_array(member, allow_pickle=False)
                else:
                    table = pa.ipc.open_file(member.read()).read_all()
                    holder[last] = table.to_pandas() if ".frame." in name else table
    return stored["value"]


def _is_array(file: IO[bytes]) -> bool:
    start = file.read(6)
    file.seek(0)
    return start == np.lib.format.MAGIC_PREFIX


def _write_member(part: Any, member: IO[bytes]) -> None:
    if isinstance(part, np.ndarray):
        np.lib.format.write_array(member, part, allow_pickle=False)
        return
    if isinstance(part, pd.DataFrame):
        # Without columns, only the index says how many rows there are.
        part = pa.Table.from_pandas(part, preserve_index=part.columns.empty)
    with pa.ipc.new_file(member, part.schema) as writer:
        writer.write_table(part)
