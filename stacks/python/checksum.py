"""The checksum that every stack computes: FNV-1a, a value at a time."""

from stack_pb2 import Record

OFFSET = 2166136261
PRIME = 16777619
WORD = 0xFFFFFFFF


def _add(total: int, word: int) -> int:
    return ((total ^ (word & WORD)) * PRIME) & WORD


def _integer(total: int, value: int) -> int:
    return _add(_add(total, value), value >> 32)


def _text(total: int, value: str) -> int:
    encoded = value.encode()
    for byte in encoded:
        total = ((total ^ byte) * PRIME) & WORD
    return _add(total, len(encoded))


def read(record: Record) -> int:
    """Read every field of a record."""
    total = _integer(OFFSET, record.id)
    total = _add(_integer(total, record.time.seconds), record.time.nanos)
    total = _integer(_text(total, record.buyer.name), record.buyer.account)
    tags = sum(_text(_text(OFFSET, key), value) for key, value in record.tags.items())
    total = _add(total, tags)
    for item in record.items:
        total = _integer(_text(total, item.sku), item.count)
        total = _integer(_text(total, item.title), item.cents)
    return _text(total, record.note)
