import gc
import os

import pytest

from league.eval.go.programs import find_engine
from league.games.registry import make_game
from league.store import lookup, playable
from tests.commands import Command, league
from tests.fakes import GO5

gc.set_threshold(50_000)  # Each full collection has to look through all of torch.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a trained run go to the same process, so that it is trained once.

    The long ones, at the top of the folder, go first, so that no core idles at the end.
    """
    items.sort(key=lambda item: item.path.parent.name != "tests")
    for item in items:
        shares = {"go_run", "tic_tac_toe_run"}.intersection([*item.fixturenames, item.name.partition("[")[2][:-1]])
        item.add_marker(pytest.mark.xdist_group("runs" if shares else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def no_outside_trackers(tmp_path_factory):
    """A developer's own trackers must never hear from a test, nor may any library's makers.

    Nor may a test leave keys in their home.
    """
    with pytest.MonkeyPatch.context() as patch:
        for key in [key for key in os.environ if key.startswith(("NEPTUNE_", "WANDB_", "MLFLOW_"))]:
            patch.delenv(key)
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("LEAGUE_LEVELS_CACHE", str(tmp_path_factory.mktemp("levels")))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def gnugo():
    if find_engine("gnugo") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs GNU Go: apt install gnugo, or brew install gnu-go"
        )
    return find_engine("gnugo")


@pytest.fixture
def start(tmp_path):
    """Starts `league` in the background, and kills it after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Command(*arguments, cwd=tmp_path, **options))
        return started[-1]

    yield start
    for command in started:
        command.process.kill()
        command.process.wait()


@pytest.fixture(scope="session")
def go_run(tmp_path_factory, no_outside_trackers):
    """A finished run of go5 through the real command, with both trackers. Tests only read it."""
    folder = tmp_path_factory.mktemp("go")
    done = league(
        *(
            "train",
            "--game",
            "go5",
            "--steps",
            300,
            "--seed",
            1,
            "--league",
            "pfsp",
            "--tracker",
            "neptune",
            "--tracker",
            "tensorboard",
        ),
        *("--set", "evaluation.opponents=random,first", "--set", "evaluation.cpu_share=0.5"),
        *("--set", "league.max_snapshots=6", "--set", "league.rating_share=0.1", "--set", "run.log_seconds=1"),
        *("--set", "network.width=16", "--set", "learner.batch_size=192"),
        cwd=folder,
    )
    assert done.returncode == 0, done.stderr
    (done.path,) = (folder / "runs").iterdir()
    return done


@pytest.fixture(scope="session")
def tic_tac_toe_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tic_tac_toe")
    flags = ("--steps", 300, "--seed", 1, "--set", "learner.batch_size=512", "--set", "actors.in_flight=512")
    done = league("train", "--game", "tic_tac_toe", "--run-dir", "run", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    done.path = folder / "run"
    return done


@pytest.fixture(scope="session")
def go_advisors():
    """Given a number of simulations, a player of go5."""
    found = lookup.checkpoint(str(GO5), None)
    with playable.one_thread_each():
        yield lambda simulations: playable.advisors_of(found, make_game("go5"), None, simulations)
