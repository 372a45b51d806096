"""Unpacks a compressed request body, so that its images can be found."""

from __future__ import annotations

import contextlib
import importlib
import io
import zlib
from types import ModuleType

from sight.errors import ImageError
from sight.programs import ProgramError, find_program, private_folder, stream_program

ZSTD_ADVICE = (
    "Install the zstd program, use Python 3.14 or later, "
    "or put enable_request_compression = false under [features] in Codex's config.toml."
)


class NoDecoderError(Exception):
    """The body is zstd, and this machine has nothing that reads it."""


class UnpackError(Exception):
    """The zstd decoder failed. The message says why."""


class _Enough(Exception):
    """Stops the program once it has written more than the limit."""


def can_read_zstd() -> bool:
    return bool(_standard_zstd() or find_program("zstd"))


def unpacked(body: bytes, encoding: str, limit: int) -> bytes:
    """At most `limit` + 1 bytes of the plain body. A body in any other encoding is returned as it is."""
    if encoding in ("gzip", "deflate"):
        with contextlib.suppress(zlib.error):  # the upstream will say what is wrong with it
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, limit + 1)
    if encoding != "zstd" or not body:
        return body
    if zstd := _standard_zstd():
        try:
            return bytes(zstd.ZstdFile(io.BytesIO(body)).read(limit + 1))
        except (zstd.ZstdError, EOFError) as error:
            raise UnpackError(error) from None
    if program := find_program("zstd"):
        return _by_program(program, body, limit)
    raise NoDecoderError


def _standard_zstd() -> ModuleType | None:
    try:
        return importlib.import_module("compression.zstd")  # new in Python 3.14
    except ImportError:
        return None


def _by_program(program: str, body: bytes, limit: int) -> bytes:
    try:
        with private_folder("in.zst", body) as folder:
            unpacking = stream_program([program, "-dcq", "in.zst"], folder)
            with contextlib.suppress(_Enough), unpacking as pipe:
                plain = pipe.read(limit + 1)
                if len(plain) > limit:
                    raise _Enough
    except (ProgramError, ImageError) as error:
        raise UnpackError(error.args[0]) from None
    return plain
