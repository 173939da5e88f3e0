"""Structs that hold arrays, as bytes and back, without pickle."""

import zlib
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def dump(value: object) -> bytes:
    data = msgspec.msgpack.encode(value, enc_hook=_from_array)
    return data + zlib.crc32(data).to_bytes(4)


def load(data: bytes, kind: type[T]) -> T:
    """Raises ValueError if the data is damaged."""
    content = memoryview(data)[:-4]
    if zlib.crc32(content).to_bytes(4) != data[-4:]:
        raise ValueError("its checksum is wrong")
    return msgspec.msgpack.Decoder(kind, dec_hook=_to_array, ext_hook=_as_it_is).decode(content)


def _from_array(array: NDArray[Any]) -> object:
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return array.dtype.str, array.shape, msgspec.msgpack.Ext(0, content.data)


def _as_it_is(_code: int, content: memoryview) -> memoryview:
    return content


def _to_array(_kind: type, parts: Any) -> NDArray[Any]:
    dtype, shape, content = parts
    return np.frombuffer(content, dtype).reshape(shape).copy()
