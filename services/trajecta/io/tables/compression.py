"""Unpacking within the limits."""

import gzip
import io
import zlib

from trajecta.errors import InputError
from trajecta.io import limits

GZIP = b"\x1f\x8b"


def gunzip(data: bytes) -> bytes:
    """Data that is not gzipped comes back as it is."""
    if not data.startswith(GZIP):
        return data
    try:
        with gzip.open(
            io.BytesIO(data)
        ) as stream:  # measured first, so that a bomb takes no memory
            limits.count_lines(limits.blocks_of(stream))
        return gzip.decompress(data)
    except OSError, EOFError, zlib.error:
        raise InputError("The gzip file is damaged or cut off.") from None
