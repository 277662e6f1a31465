"""Measures a MATLAB v5 file by its tags alone, since SciPy builds whatever a file declares, however large or deep.

The tags are those of MathWorks' "MAT-File Format": a type and a length before each element.
"""

import math
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

from radio_gym.data.variables import MAX_ARRAYS, MAX_DEPTH, check_size

_HEADER_BYTES = 128
_ARRAY, _COMPRESSED = 14, 15
_CELL, _STRUCT, _OBJECT, _FUNCTION, _OPAQUE = 1, 2, 3, 16, 17
_PIECE_BYTES = 1 << 20


class _Element:
    """The bytes of one variable, unpacked piece by piece."""

    def __init__(self, file: BinaryIO, order: str) -> None:
        self._file, self._order, self._unpacker, self.position = file, order, None, 0
        start, (kind, size) = file.tell(), self.numbers("2I")
        self.next_start = start + 8 + size
        if kind == _COMPRESSED:
            self._unpacker = zlib.decompressobj()
        else:
            file.seek(start)

    def numbers(self, layout: str) -> tuple[int, ...]:
        wanted, data = struct.calcsize(layout), b""
        while len(data) < wanted:
            data += self._read(wanted - len(data))
        return struct.unpack(self._order + layout, data)

    def skip_to(self, position: int) -> None:
        while self.position < position:
            self._read(min(position - self.position, _PIECE_BYTES))

    def _read(self, most: int) -> bytes:
        packed = self._unpacker.unconsumed_tail if self._unpacker else b""
        packed = packed or self._file.read(4096 if self._unpacker else most)
        data = self._unpacker.decompress(packed, most) if self._unpacker else packed
        if not data and (not packed or (self._unpacker and self._unpacker.eof)):
            raise EOFError("it ends in the middle of a variable")
        self.position += len(data)
        return data


def check_limits(path: Path) -> None:
    """Raise an error if the file unpacks to too many bytes or arrays, or nests them too deeply."""
    check_size(path, length := path.stat().st_size)
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER_BYTES)[-2:])
        start, size, arrays = _HEADER_BYTES, 0, 0
        while order and start + 8 <= length:  # v4 has no such header, and neither packs nor nests
            file.seek(start)
            element = _Element(file, order)
            declared = element.numbers("2I")[1]
            check_size(path, size := size + declared)
            start, arrays = element.next_start, _count(path, element, declared, arrays + 1, 1)


def _count(path: Path, element: _Element, size: int, arrays: int, depth: int) -> int:
    """The arrays so far, with those inside the one of ``size`` bytes that begins here."""
    end, kind = element.position + size, element.numbers("4I")[2] & 0xFF if size else 0
    check_size(path, arrays, MAX_ARRAYS, "arrays")
    if kind not in (_CELL, _STRUCT, _OBJECT, _FUNCTION, _OPAQUE):
        return arrays
    check_size(path, depth, MAX_DEPTH, "levels of nesting")
    has_shape = kind != _OPAQUE
    while element.position < end:
        tag, length = element.numbers("2I")
        length = 0 if tag >> 16 else length  # a small element lies within its tag
        following = element.position + length + -length % 8
        if following > end + 7:
            raise EOFError("an element is longer than the variable that holds it")
        if has_shape:
            shape = element.numbers(f"{min(length // 4, 32)}I")
            check_size(path, arrays + math.prod(shape), MAX_ARRAYS, "arrays")
            has_shape = False
        elif tag == _ARRAY:
            arrays = _count(path, element, length, arrays + 1, depth + 1)
        elif not length and not tag:
            raise EOFError("an element has no type")
        element.skip_to(min(following, end))
    return arrays
