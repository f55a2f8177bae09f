"""As much of Thrift's compact protocol as Parquet's footer and page headers use."""

from typing import Any

_TRUE, _FALSE, _BYTE, _SHORT, _INT, _LONG, _DOUBLE, _BINARY, _LIST = range(1, 10)
_RECORD = 12


class Thrift:
    """Raises ValueError on anything else."""

    def __init__(self, content: bytes, at: int) -> None:
        self.content, self.at = content, at

    def record(self) -> dict[int, Any]:
        """By field number."""
        fields, field = {}, 0
        while byte := self._byte():
            field, kind = field + (byte >> 4) if byte >> 4 else self._signed(), byte & 15
            fields[field] = kind == _TRUE if kind in (_TRUE, _FALSE) else self._value(kind)
        return fields

    def skip(self, count: int) -> None:
        if not 0 <= self.at <= self.at + count <= len(self.content):
            raise ValueError("a part runs past the end")
        self.at += count

    def _value(self, kind: int) -> Any:
        if kind in (_SHORT, _INT, _LONG):
            return self._signed()
        if kind == _RECORD:
            return self.record()
        if kind == _LIST:
            count, kind = divmod(self._byte(), 16)
            return [self._value(kind) for _ in range(self._unsigned() if count == 15 else count)]
        if kind not in (_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY):
            raise ValueError("a field is of an unknown type")
        self.skip(self._unsigned() if kind == _BINARY else 8 if kind == _DOUBLE else 1)
        return None

    def _byte(self) -> int:
        self.skip(1)
        return self.content[self.at - 1]

    def _unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            number |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return number
        raise ValueError("a number has no end")

    def _signed(self) -> int:
        return ((number := self._unsigned()) >> 1) ^ -(number & 1)
