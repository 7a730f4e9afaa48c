"""Traces made byte by byte from docs/reference/trace-format.md, as no tracer would write them."""

import struct
import zlib

from .process import run

PROCESS, EVENTS, END = 1, 2, 5
ALLOCATE, FREE, REALLOCATE, SKIP, STACK, CALLER, TIME, NOTE = range(8)
WORD = (1 << 64) - 1


def varint(value):
    length = max(1, -(-value.bit_length() // 7))
    if length > 8:
        return b"\0" + struct.pack("<Q", value)
    return (value << length | 1 << length - 1).to_bytes(length, "little")


def zigzag(value):
    return (value << 1 ^ value >> 64) & WORD


def fields(*values):
    return b"".join(varint(len(value)) + value if isinstance(value, bytes) else varint(value)
                    for value in values)


def record(kind, value, *rest):
    return fields(value << 3 | kind, *rest)


def note(note_type, *values):
    return record(NOTE, note_type, fields(*values))


def in_full(address):
    """The fields of an address that is spelled out."""
    return 3, address


def stack(slot, steps, dropped=0):
    """`steps` lead from each return address to the next one inwards."""
    return record(STACK, slot, 0, dropped, len(steps), *map(zigzag, steps))


def _with_crc(data):
    return data + struct.pack("<I", zlib.crc32(data))


def block(kind, payload=b"", *, lane=0, position=0, unpacked_bytes=None, claimed_bytes=None):
    """With `unpacked_bytes`, the payload is compressed. `claimed_bytes` is a false length."""
    stored_bytes = claimed_bytes or len(payload)
    return _with_crc(struct.pack("<BBHIQIII", kind, unpacked_bytes is not None, 0, lane, position,
                                 stored_bytes, unpacked_bytes or stored_bytes,
                                 zlib.crc32(payload))) + payload


def compressed(data):
    return run(["zstd", "-1", "-c"], input=data, binary=True).stdout


def front(sample_interval=0, page_bytes=4096):
    """The file's header and its PROCESS block."""
    process = fields(1, 1, 100, 1, 0, 0, b"", b"host", 62, page_bytes, b"0", b"/absent",
                     b"absent\0", b"/", b"libc.so.6", 0, 256, sample_interval, 1, 1)
    return _with_crc(b"\x89HST\r\n\x1a\n" + struct.pack("<I", 1)) + block(PROCESS, process)


EXITED = block(END, fields(1, 0))
