import json
import shutil
from pathlib import Path

import pytest

from league.errors import InputError
from league.runtime.cluster.keyring import move_keys_out, read_worker_key
from league.runtime.cluster.listening import Place, make_endpoints
from league.store.directory import RunDirectory
from league.transport.keys import Key

FORMAT_1 = Path(__file__).parents[1] / "run/format-1"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    (tmp_path / "run").mkdir()
    shutil.copy(FORMAT_1 / "run.json", tmp_path / "run")
    return RunDirectory(tmp_path / "run")


def listen(run):
    return tuple(endpoint.key for endpoint in make_endpoints(run, Place("127.0.0.1", 5555), None))


def put_keys_in(run):
    for key in (keys := Key.pair()):
        key.write(run.path / f"{key.end}.key")
    return keys


def names_in(run):
    return sorted(each.name for each in run.path.iterdir())


def test_keys_are_private_and_outside_the_run_and_follow_it_when_it_moves(run, tmp_path):
    keys, folder = listen(run), tmp_path / "home/.local/state/league/keys" / run.read_manifest().id
    assert names_in(run) == ["run.json"]
    assert [each.stat().st_mode & 0o777 for each in [folder, *folder.iterdir()]] == [0o700, 0o600, 0o600]
    moved = RunDirectory(run.path.rename(tmp_path / "moved"))
    assert listen(moved) == keys
    assert {read_worker_key(each) for each in [folder / "worker.key", moved.path, moved.path / "worker.key"]} == {
        keys[1]
    }
    (folder / "worker.key").unlink()
    assert not set(listen(moved)) & set(keys)


@pytest.mark.parametrize("resume", [listen, move_keys_out])
def test_keys_that_format_1_kept_in_the_run_are_moved_out_and_still_used(run, resume):
    keys = put_keys_in(run)
    resume(run)
    assert (names_in(run), listen(run)) == (["run.json"], keys)


def test_keys_that_others_could_read_are_removed_and_not_used(run):
    keys = put_keys_in(run)
    (run.path / "worker.key").chmod(0o644)
    assert not set(listen(run)) & set(keys)
    assert names_in(run) == ["run.json"]


def test_a_strangers_run_cannot_replace_the_users_keys_nor_choose_where_keys_go(run, tmp_path):
    own = listen(run)
    put_keys_in(run)
    assert listen(run) == own
    for hostile in ["../../../../../run", str(run.path)]:
        run.manifest.write_text(json.dumps(json.loads(run.manifest.read_text()) | {"id": hostile}))
        listen(run)
    assert {each.parents[1] for each in tmp_path.rglob("*.key")} == {tmp_path / "home/.local/state/league/keys"}


def test_another_programs_key_is_left_alone(run):
    (run.path / "server.key").write_text("a web server's")
    listen(run)
    assert (run.path / "server.key").read_text() == "a web server's"


def test_with_nowhere_to_keep_keys_none_is_lost_and_listening_is_refused_by_name(run, monkeypatch, caplog):
    monkeypatch.setenv("XDG_STATE_HOME", str(run.manifest))
    put_keys_in(run)
    with pytest.raises(InputError, match="Set XDG_STATE_HOME"):
        listen(run)
    assert (names_in(run), "do not share" in caplog.text) == (["run.json", "server.key", "worker.key"], True)
