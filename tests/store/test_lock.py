import errno
import fcntl
import os

import pytest

from league.store import lock


@pytest.fixture(params=[None, errno.ENOSYS, errno.ENOLCK])
def path(request, tmp_path, monkeypatch):
    """On a disk with flock, and on two without."""

    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    if request.param:
        monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(lock, "_READER_SECONDS", 0.01)
    return tmp_path / ".lock"


def test_a_live_writer_keeps_out_another(path):
    assert not lock.is_held(path)
    with lock.holding(path):
        assert lock.is_held(path)
        with pytest.raises(lock.InUse), lock.holding(path):
            pass
        assert lock.is_held(path)
    assert not lock.is_held(path)


def test_what_a_dead_machine_left_does_not_keep_out_the_next(path, monkeypatch):
    for left in (path, path.with_name(".lock-heartbeat")):
        left.write_text("1234\nanother-node\n")
        os.utime(left, (0, 0))
    assert not lock.is_held(path)
    with monkeypatch.context() as patch:
        patch.setattr(lock, "STALE_SECONDS", 0.1)
        with lock.holding(path):
            patch.undo()
            assert lock.is_held(path)
