"""Distinguishes the harmless XMP in every macOS screenshot from XMP that may be private."""

from __future__ import annotations

_PUNCTUATION_TO_SPACE = bytes.maketrans(b'<>="/', b"     ")
_HARMLESS_WORDS = set(
    b"""x:xmpmeta xmlns:x adobe:ns:meta x:xmptk XMP Core rdf:RDF xmlns:rdf http: www.w3.org 22-rdf-syntax-ns#
    rdf:Description rdf:about xmlns:exif xmlns:tiff ns.adobe.com exif tiff exif:PixelXDimension
    exif:PixelYDimension exif:ColorSpace exif:UserComment Screenshot tiff:Orientation tiff:XResolution
    tiff:YResolution tiff:ResolutionUnit""".split()
)
_MAX_BYTES = 2048
_MAX_NUMBER_LENGTH = 7


def is_harmless(packet: bytes) -> bool:
    """True if it is made of nothing but known words and short numbers."""
    return len(packet) <= _MAX_BYTES and all(
        word in _HARMLESS_WORDS or (len(word) <= _MAX_NUMBER_LENGTH and word.replace(b".", b"").isdigit())
        for word in packet.translate(_PUNCTUATION_TO_SPACE).split()
    )
