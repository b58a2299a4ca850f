"""From an SGF file's bytes to its text. That comes first, since in Shift JIS or GBK a second byte can be `]`."""

import codecs
import contextlib
import re

import charset_normalizer

_DECLARED = re.compile(rb"(?<![A-Za-z])CA\s*\[\s*([\w.:-]{1,40})\s*\]")
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "iso8859-1": "cp1252"}
_USUAL = ["cp1252", "gb18030", "cp932", "cp949", "big5", "euc_jp"]
_SAMPLE_BYTES = 100_000


def decode(content: bytes) -> str:
    """A mark outranks valid UTF-8, which outranks `CA`, since editors save a file anew and leave that as it was."""
    for mark, charset in _MARKS.items():
        if content.startswith(mark):
            return content.decode(charset, "replace")
    if b"\0" in content[:2]:
        return content.decode("utf-16-le" if content[0] else "utf-16-be", "replace")
    for charset in ("utf-8", *_declared(content)):
        with contextlib.suppress(UnicodeError, LookupError):
            return content.decode(charset)
    # Most of a record is moves, which say nothing of its charset.
    words = b" ".join(
        re.findall(rb"[^\[\]\x80-\xff]{0,20}+(?:[\x80-\xff][\x21-\xff]?+[A-Za-z ]*+)++", content[:_SAMPLE_BYTES])
    )
    guess = charset_normalizer.from_bytes(words, cp_isolation=_USUAL).best()
    return content.decode(guess.encoding if guess else "latin-1", "replace")


def _declared(content: bytes) -> list[str]:
    with contextlib.suppress(LookupError):
        if match := _DECLARED.search(content):
            name = codecs.lookup(match[1].decode()).name
            return [] if name.startswith(("utf", "unicode", "punycode", "idna")) else [_WIDER.get(name, name)]
    return []
