"""Tensors to columns and back, in JSON or in the binary extension's little-endian layout."""

import io
import struct
from typing import Any

import numpy as np

from app.oip.protocol import Tensor
from plm.columns import label_of
from plm.errors import DataError, listed, quoted

_NUMERIC = {
    "BOOL": "?",
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")


def read_columns(tensors: list[Tensor], binary: memoryview) -> dict[str, Any]:
    """Binary tensors follow one another in `binary`, in the order of `tensors`."""
    columns: dict[str, Any] = {}
    for tensor in tensors:
        if tensor.name in columns:
            raise _invalid(tensor, "is given twice")
        if tensor.datatype not in (*_NUMERIC, "BYTES"):
            raise _invalid(tensor, f"needs one of the datatypes {listed([*_NUMERIC, 'BYTES'], 20)}")
        if not tensor.shape or tensor.shape[1:] not in ([], [1]):
            raise _invalid(tensor, "must be one column, of shape [rows] or [rows, 1]")
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            column = _from_json(tensor)
        elif size > len(binary):
            raise _invalid(tensor, f"claims {size:,} bytes, and the body has {len(binary):,} left")
        else:
            column, binary = _from_binary(tensor, binary[:size]), binary[size:]
        if len(column) != tensor.shape[0]:
            raise _invalid(tensor, f"has {len(column):,} values, and the shape {tensor.shape}")
        columns[tensor.name] = column
    if binary:
        raise DataError("invalid_tensor", f"{len(binary):,} bytes belong to no input.")
    return columns


def _from_json(tensor: Tensor) -> list[Any]:
    if tensor.data is None:
        raise _invalid(tensor, "has neither `data` nor a `binary_data_size`")
    if len(tensor.shape) == 1:
        return tensor.data
    return [row[0] if isinstance(row, list) and len(row) == 1 else row for row in tensor.data]


def _from_binary(tensor: Tensor, content: memoryview) -> Any:
    try:
        if tensor.datatype == "BYTES":
            return _texts(content)
        column = np.frombuffer(content, _NUMERIC[tensor.datatype])
    except (ValueError, struct.error):
        raise _invalid(tensor, f"does not hold whole {tensor.datatype} values") from None
    return column.astype(np.float64, copy=False) if column.dtype.kind == "f" else column


def _texts(content: memoryview) -> list[str]:
    texts, read = [], io.BytesIO(content).read
    while prefix := read(_LENGTH.size):
        (length,) = _LENGTH.unpack(prefix)
        if len(text := read(length)) < length:
            raise ValueError("the last text is cut short")
        texts.append(text.decode())
    return texts


def write_column(name: str, column: np.ndarray, as_binary: bool) -> tuple[dict[str, Any], bytes]:
    """A tensor's JSON and its bytes. A skipped row is NaN or null, or the empty text."""
    datatype = {"f": "FP64", "b": "BOOL"}.get(column.dtype.kind, "BYTES")
    tensor = {"name": name, "datatype": datatype, "shape": [len(column)]}
    values: Any = column
    if datatype == "BYTES":
        values = ["" if label is None else label_of(label) for label in column]
    if not as_binary:
        return tensor | {"data": values}, b""
    if datatype == "BYTES":
        content = b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values))
    else:
        content = column.astype(_NUMERIC[datatype], copy=False).tobytes()
    return tensor | {"parameters": {"binary_data_size": len(content)}}, content


def _invalid(tensor: Tensor, fault: str) -> DataError:
    return DataError("invalid_tensor", f"Input {quoted(tensor.name)} {fault}.")
