"""The reply to LIST or UIDL, kept as it came: parsing 50,000 lines to use one would be slow."""

from popfilter.scanning import find

MAX_LISTING = 16 * 1024 * 1024


class Listing:
    def __init__(self, data: bytes) -> None:
        self._data = b"\n" + data
        # Look-ups come close together, so each search starts where the last one ended.
        self._number = 0
        self._position = 0

    def __len__(self) -> int:
        return self._data.count(b"\n") - 1

    def get(self, number: int) -> bytes | None:
        """What the server said of that message: its size or its UID."""
        data, key = self._data, b"\n%d " % number
        if number >= self._number:
            start = find(data, key, self._position)
        else:
            start = data.rfind(key, 0, self._position)
        if start < 0 and (start := find(data, key)) < 0:
            return None
        self._number, self._position = number, start
        return data[start + len(key) : data.find(b"\n", start + 1)].strip()
