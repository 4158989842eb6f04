"""Random changes to the bytes of a file."""

import re

JUNK = [*(bytes([byte]) for byte in b'",;\t\n\r\0 -.<\xff'), b"", b"e999", b"\xff\xff\xff\x7f", b"\xef\xbb\xbf"]
NUMBERS = [b"0", b"1", b"-1", b"1048576", b"4294967295", b"9" * 20, b"1e308", b"1e-320", b"nan"]


def mutate(content, rng):
    """Make a few changes, often near an end, where the headers and the directories are."""
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        size = len(content)
        at = rng.randint(*rng.choice([(0, size), (0, min(size, 200)), (max(size - 1000, 0), size)]))
        match rng.randrange(4):
            case 0:
                content[at : at + 1] = rng.randbytes(1)
            case 1:
                junk = rng.choice(JUNK)
                content[at : at + len(junk)] = junk
            case 2:
                content[at : at + rng.choice([0, 1, 2, 40, size])] = rng.choice(JUNK)
            case _ if number := re.compile(rb"\d+").search(content, at):
                content[number.start() : number.end()] = rng.choice(NUMBERS)
    return bytes(content)
