"""Cuts the metadata out of a JPEG or PNG file without compressing it again.

Only what decoding needs is kept, so that no maker's own block, thumbnail or appended video gets through.
"""

import re

_JPEG_MARKER = re.compile(rb"\xff+([^\x00\xff])")
_END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7]")
_JFIF, _ADOBE, _START_OF_SCAN, _END_OF_IMAGE = 0xE0, 0xEE, 0xDA, 0xD9
_CODING = {*range(0xC0, 0xC8), *range(0xC9, 0xD0), *range(0xDB, 0xDE)}  # the frame's header and its tables
_PNG_CHUNKS = (b"IHDR", b"IDAT")
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


def bare_jpeg(data: bytes) -> bytes | None:
    """None if the file is not laid out as the standard says."""
    kept, place = [data[:2]], 2
    while marker := _JPEG_MARKER.match(data, place):
        code, start = marker[1][0], marker.end() - 2
        if code == _END_OF_IMAGE:
            return b"".join([*kept, b"\xff\xd9"])
        place = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        segment = data[start:place]
        if code == _START_OF_SCAN:
            if not (end := _END_OF_SCAN.search(data, place)):
                break
            place = end.start()
            kept.append(data[start:place])
        elif code in _CODING:
            kept.append(segment)
        # These two say how the colours are coded. Each is cut to its fixed fields.
        elif code == _JFIF and segment[4:9] == b"JFIF\0" and len(segment) >= 18:
            kept.append(b"\xff\xe0\x00\x10" + segment[4:16] + b"\0\0")
        elif code == _ADOBE and segment[4:9] == b"Adobe" and len(segment) >= 16:
            kept.append(b"\xff\xee\x00\x0e" + segment[4:16])
    return None


def bare_png(data: bytes) -> bytes | None:
    """Of a file with no palette and no transparency. None if it is cut short."""
    kept, place = [data[:8]], 8
    while len(head := data[place : place + 8]) == 8:
        if head[4:] == b"IEND":
            return b"".join([*kept, _PNG_END])
        start, place = place, place + 12 + int.from_bytes(head[:4])
        if head[4:] in _PNG_CHUNKS:
            kept.append(data[start:place])
    return None
