"""Tables that a library unpacks: workbooks, Parquet, NumPy's files and JSON.

Each reader returns `Columns`, which maps each title to its values, of shape (rows,), and its unit.
The unit is "text" for text. A `name` is that of the file being read, for messages.

Of the user's `settings`, these readers use the `decimal` mark and a workbook's `sheet`.
"""

import csv
import io
import json
import logging
import re
import zipfile
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError
from lexcore.io.compressed import MB
from lexcore.io.settings import ReadSettings
from lexcore.io.tables.body import read_columns
from lexcore.io.tables.cells import Columns, check_size, converted
from lexcore.io.tables.layout import NO_KNOWN_KIND
from lexcore.io.tables.names import distinct
from lexcore.io.workbooks import read_sheet

log = logging.getLogger(__name__)

MAX_BYTES = 512 * MB
MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x93NUMPY")
"""The first bytes of a zip archive (.xlsx or .npz), and of an .xls, a Parquet and an .npy file."""
_RECORDS = re.compile(rb'[\s\[]*\{\s*"')
_COMMENT = re.compile(rb"(?m)^[ \t]*(//.*|/\*(?s:.{0,2000}?)\*/)")
_LIST_OF_RECORDS = re.compile(rb'\[\s*\{\s*"')
_NEXT_DOCUMENT = re.compile(r"[^,\s]")


def read_binary(name: str, data: bytes, settings: ReadSettings) -> Columns:
    """Read the bytes of a workbook, a Parquet file or a NumPy file as columns.

    `data` begins with one of MAGIC. `settings` may name a workbook's sheet and decimal mark.

    A damaged file, one over the limits of size, and a zip archive of anything else are refused.
    """
    stream = io.BytesIO(data)
    what = "a workbook"
    try:
        if data.startswith(b"PAR1"):
            what = "a Parquet file"
            from pyarrow.parquet import read_metadata

            metadata = read_metadata(stream)
            check_size(name, metadata.num_rows, metadata.num_columns)
            return _frame_columns(name, pd.read_parquet(stream))
        parts = zipfile.ZipFile(stream).infolist() if data.startswith(b"PK") else []
        if sum(part.file_size for part in parts) > MAX_BYTES:
            raise LexcoreError(f"{name} unpacks to more than the limit of {MAX_BYTES // MB} MB")
        stream.seek(0)
        if data.startswith(b"\x93") or (parts and parts[0].filename.endswith(".npy")):
            what = "a NumPy file"
            loaded = np.load(stream, allow_pickle=False)
            return _array_columns(name, dict(loaded) if parts else {"": loaded})
        if parts and not any(part.filename.startswith("xl/") for part in parts):
            raise LexcoreError(
                f"{name} is a zip archive, and no Excel workbook; unpack it or save it as CSV"
            )
        sheet = read_sheet(name, stream, settings.sheet)
    except ImportError as error:
        raise LexcoreError(
            f"reading {name}, {what}, needs pip install 'lexcore[tables]'"
        ) from error
    except (LexcoreError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, each library raises errors of its own.
        raise LexcoreError(f"cannot read {name} as {what}: {error}") from error
    return _from_rows(name, sheet, settings)


def _from_rows(name: str, rows: list[list[Any]], settings: ReadSettings) -> Columns:
    """Return `rows`, each a list of a sheet's cells, as columns.

    They go through the reader for text, so a title, a header, units and totals may surround the
    data.
    """
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return read_columns(name, text.getvalue().encode(), settings.decimal)[0]


def _array_columns(name: str, arrays: dict[str, Any]) -> Columns:
    """Return NumPy `arrays`, given by their names, as a table's columns.

    A two-dimensional array gives the columns NAME[0], NAME[1] and so on. The length that holds the
    most values is the number of rows, and arrays of other lengths are left out with a warning. A
    single number holds for all rows.
    """
    plain: dict[str, Any] = {}
    for key, array in arrays.items():
        if array.dtype.names:  # Each field of a structured array counts as an array of its own.
            plain |= {field: array[field] for field in array.dtype.names}
        else:
            plain[key] = array
    arrays = plain
    sizes: Counter[int] = Counter()
    for array in arrays.values():
        sizes[len(array) if array.ndim else 1] += array.size
    rows = sizes.most_common(1)[0][0]
    found = {}
    for key, array in arrays.items():
        if array.ndim and len(array) != rows:
            log.warning(
                "%s: left out %s, which has %d rows and not %d", name, key, len(array), rows
            )
            continue
        table = array.reshape(rows, -1) if array.ndim else np.full((rows, 1), array)
        check_size(name, *table.shape)
        for at, values in enumerate(table.T):
            part = f"{key}[{at}]" if array.ndim > 1 else key
            found[part if key else f"column {at + 1}"] = values
    return _frame_columns(name, pd.DataFrame(found))


def read_frame(frame: Any) -> Columns:
    """Return the columns of a user's pandas DataFrame, which must have different names."""
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise LexcoreError("the columns of ready-made views must have different names")
    return _frame_columns("the DataFrame", frame)


def _frame_columns(name: str, frame: Any) -> Columns:
    """Convert a pandas DataFrame to columns, with durations in seconds.

    The index is a column only if it has a name.

    Numbers and truth values become floats. Other cells are parsed as a text file's are, and stay
    text if they are no numbers. A frame that is empty or too large is refused.
    """
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise LexcoreError(f"{name} has no rows of data")
    check_size(name, *frame.shape)
    columns = {}
    rows = np.arange(1, len(frame) + 1)
    titles = distinct(list(map(str, frame.columns)), frame.shape[1])
    for title, (_, column) in zip(titles, frame.items(), strict=True):
        if column.dtype.kind == "m":
            columns[title] = Quantity(column.dt.total_seconds().to_numpy(), "s")
        elif column.dtype.kind in "biuf":
            columns[title] = Quantity(column.to_numpy(float, na_value=np.nan), "")
        else:
            texts = map(_text, column.astype(object).where(column.notna(), ""))
            columns |= converted(name, title, np.array([*texts], object), rows, "point")
    return columns


def _text(cell: Any) -> str:
    """Return a DataFrame's cell as text, with bytes decoded and an array written as a list."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell).strip()


def read_json(name: str, data: bytes, settings: ReadSettings) -> Columns | None:
    """Read UTF-8 JSON as columns, or return None if `data` is other text.

    It may hold records, columns or rows, in one document or in one on each line.

    Text that begins as JSON records do, but does not parse, is refused.
    """
    data = _without_preamble(data)
    if not re.match(rb"\s*[\[{]", data):
        return None
    text = data.decode().strip()
    documents = []
    at = 0
    try:
        while at < len(text):
            document, at = json.JSONDecoder().raw_decode(text, at)
            documents.append(document)
            following = _NEXT_DOCUMENT.search(text, at)
            at = following.start() if following else len(text)
        parsed = documents if len(documents) > 1 else documents[0]
        return _json_columns(name, parsed, settings)
    except json.JSONDecodeError as error:
        if not _RECORDS.match(data):
            return None
        raise LexcoreError(f"{name}: line {error.lineno} is not JSON: {error.msg}") from error
    except RecursionError:
        raise LexcoreError(f"{name} is nested too deeply to be a table") from None


def _without_preamble(data: bytes) -> bytes:
    """Return JSON without comments, or without a title or `var rows =` around its records.

    `data` is the whole file as UTF-8. Text that is no such JSON comes back as it is.
    """
    if re.match(rb"\s*([\[{]|//|/\*)", data):
        if b"//" in data or b"/*" in data:
            return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), data)
        return data
    start = _LIST_OF_RECORDS.search(data[:2000])
    if start and re.search(rb"\][^\d\]]*$", data[-200:]):
        with suppress(ValueError, RecursionError):
            records = data[start.start() : data.rfind(b"]") + 1]
            json.loads(records)
            return records
    return data


def _json_columns(name: str, parsed: Any, settings: ReadSettings) -> Columns:
    """Find the table in `parsed`, a list or dict from JSON, and return its columns.

    It may be a list of records or of rows, a dict of columns or of records, or one of those within
    a dict.
    """
    if isinstance(parsed, list) and all(isinstance(row, dict) for row in parsed):
        check_size(name, len(parsed), len({key for row in parsed for key in row}))
        return _frame_columns(name, pd.json_normalize(parsed))
    if isinstance(parsed, list):
        rows = [row if isinstance(row, list) else [row] for row in parsed]
        width = max(map(len, rows))
        check_size(name, len(rows), width)
        return _from_rows(name, [row + [""] * (width - len(row)) for row in rows], settings)
    if isinstance(parsed.get("columns"), list) and isinstance(parsed.get("data"), list):
        return _json_columns(name, [parsed["columns"], *parsed["data"]], settings)
    lists = {key: each for key, each in parsed.items() if isinstance(each, list) and each}
    records = [key for key, each in lists.items() if isinstance(each[0], dict)]
    if records:
        chosen = max(records, key=lambda key: len(lists[key]))
        if len(lists) > 1:
            log.warning("%s: read only the records under %r", name, chosen)
        return _json_columns(name, lists[chosen], settings)
    if lists:
        return _array_columns(
            name, {key: pd.Series(each).to_numpy() for key, each in lists.items()}
        )
    if not parsed or not all(isinstance(each, dict) for each in parsed.values()):
        inner = [each for each in parsed.values() if isinstance(each, dict)]
        if len(inner) != 1:
            raise LexcoreError(f"{name} {NO_KNOWN_KIND}: it is JSON, but holds no list of records")
        return _json_columns(name, inner[0], settings)
    if all(key.isdigit() for each in parsed.values() for key in each):  # As pandas writes columns.
        return _frame_columns(name, pd.DataFrame(parsed))
    return _json_columns(name, [{"key": key} | each for key, each in parsed.items()], settings)
