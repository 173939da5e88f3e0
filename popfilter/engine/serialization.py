"""Structs that hold arrays, in a file and back, without pickle.

The arrays follow the rest as raw bytes, so that a large model is never in memory twice.
"""

import zlib
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def dump(value: object, file: IO[bytes]) -> None:
    contents = []

    def describe(array: NDArray[Any]) -> object:
        contents.append(_bytes_of(np.ascontiguousarray(array)))
        return array.dtype.str, array.shape, zlib.crc32(contents[-1])

    head = msgspec.msgpack.encode(value, enc_hook=describe)
    file.writelines([len(head).to_bytes(4), zlib.crc32(head).to_bytes(4), head, *contents])


def load(file: IO[bytes], kind: type[T]) -> T:
    """Raises ValueError if the file is damaged."""

    def fetch(_kind: type, description: Any) -> NDArray[Any]:
        dtype, shape, checksum = description
        array = np.zeros(shape, dtype)
        file.readinto(_bytes_of(array))  # type: ignore[attr-defined]
        _check(_bytes_of(array), checksum)
        return array

    size, checksum = (int.from_bytes(file.read(4)) for _ in range(2))
    head = file.read(size)
    _check(head, checksum)
    return msgspec.msgpack.decode(head, type=kind, dec_hook=fetch)


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _check(content: bytes | memoryview, checksum: int) -> None:
    if zlib.crc32(content) != checksum:
        raise ValueError("its checksum is wrong")
