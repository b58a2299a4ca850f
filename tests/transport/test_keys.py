import pytest

from league.errors import InputError
from league.transport.keys import Key


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_key_reads_the_same_however_it_was_saved(tmp_path, encoding):
    key = Key.pair()[1]
    path = tmp_path / "worker.key"
    key.write(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert Key.read(path, "worker") == key


@pytest.mark.parametrize("content", [b"", b"\xff\xfe{", b"\x80", b"[]", b'{"end": "worker"}', b"[" * 4000], ids=len)
def test_a_file_that_is_no_key_is_refused_by_name(tmp_path, content):
    path = tmp_path / "worker.key"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"worker\.key is damaged"):
        Key.read(path, "worker")
