"""Unpacking within the limits."""

import gzip
import io
import zlib

from trajecta.errors import InputError
from trajecta.io import limits


def gunzip(data: bytes) -> bytes:
    """Data that is not gzipped comes back as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            size = 0
            while block := stream.read(2**24):  # measured first, so that a bomb takes no memory
                limits.check_bytes(size := size + len(block))
        return gzip.decompress(data)
    except OSError, EOFError, zlib.error:
        raise InputError("The gzip file is damaged or cut off.") from None
