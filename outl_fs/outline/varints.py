"""The LEB128 numbers and counted strings that snapshots and Yjs updates are made of."""

from functools import lru_cache


class Reader:
    """Raises IndexError or ValueError on damage."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.at = 0

    def byte(self) -> int:
        self.at += 1
        return self._content[self.at - 1]

    def number(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._content[self.at]
            self.at += 1
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError("a number is too long")

    def items(self) -> range:
        return range(self.number())

    def chunk(self) -> bytes:
        length = self.number()
        self.at += length
        return self._content[self.at - length : self.at]

    def string(self) -> str:
        return self.chunk().decode()


def numbers_in(data: bytes) -> list[int]:
    numbers, number, shift = [], 0, 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            numbers.append(number)
            number = shift = 0
    return numbers


@lru_cache(maxsize=4096)
def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
