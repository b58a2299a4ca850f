"""Matches and interactive games build environments on the main thread, reuse and close them, and stop at Ctrl-C."""

import contextlib
import dataclasses
import io
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from league import Step, evaluate
from league.cli import study_commands
from league.dashboard.play import Move, Play
from league.dashboard.runs import Runs
from league.eval.match import play_match
from league.policies.players import Entrant, RandomPlayer
from league.policies.search import Advisors, SearchPlayer
from league.store.directory import RunDirectory
from tests.eval import small_games
from tests.eval.small_games import OneRound, Rounds
from tests.fakes import FlatPolicy, flat_advisor, save_untrained

RANDOM = Entrant("random", RandomPlayer)


@pytest.fixture
def simulator(tmp_path):
    """The game's name, a checkpoint of it, and its log, which holds only what the test then does."""
    name = f"{small_games.__file__}:Simulator(log='{tmp_path}/log')"
    checkpoint = save_untrained(tmp_path / "c", name)
    (tmp_path / "log").write_text("")
    return name, checkpoint, tmp_path / "log"


@pytest.fixture
def ctrl_c():
    """Sends it. A test run that was started in the background would otherwise ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def built_and_closed(log):
    return log.read_text().count("built"), log.read_text().count("closed")


def test_eval_builds_one_batch_of_environments_and_closes_it(simulator, tmp_path):
    name, checkpoint, log = simulator
    assert evaluate(checkpoint, game=name, games=200, save_games=tmp_path / "games")["results"][0]["games"] == 200
    built, closed = built_and_closed(log)
    assert 64 < built == closed < 70


def test_play_keeps_one_environment_through_undos_and_closes_it(tmp_path, monkeypatch):
    built, closed = [], []
    game = OneRound(lambda picks, random: [0] * 4, 4, teams=(0, 1, 0, 1), hidden_information=True)
    monkeypatch.setattr(game, "batch", lambda size: built.append(size) or Rounds(game))
    monkeypatch.setattr(Rounds, "close", lambda self: closed.append(self), raising=False)
    monkeypatch.setattr("league.store.playable.game_of", lambda *_: game)
    monkeypatch.setattr("sys.stdin", io.StringIO("1\nundo\n0\nundo\n1\n1\n"))
    monkeypatch.setattr("tests.fakes.make_game", lambda _: game)
    study_commands.play(str(save_untrained(tmp_path / "c", "")))
    assert (built, len(closed)) == ([1], 1)


def test_ctrl_c_ends_eval_in_a_hung_game_and_closes_its_environments(simulator, ctrl_c):
    name, checkpoint, log = simulator
    with pytest.raises(KeyboardInterrupt):
        evaluate(checkpoint, game=name, games=3, on_progress=lambda *_: log.write_text("hang\n"))
    assert built_and_closed(log) == (3, 3)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_game_that_has_no_end(ctrl_c, threads):
    class Endless(Rounds):
        moves = 0

        def step(self, games, actions):
            self.moves += 1
            if self.moves == 10:
                ctrl_c()
            return Step(np.zeros((len(games), 2), np.float32), *np.zeros((2, len(games)), bool))

    game, before = OneRound(None), threading.enumerate()
    game.batch = lambda size: Endless(game)
    with pytest.raises(KeyboardInterrupt):
        play_match(game, RANDOM, RANDOM, 2, seed=0, threads=threads)
    for thread in set(threading.enumerate()).difference(before):
        thread.join()


def test_ctrl_c_leaves_behind_a_hung_thread_that_python_will_not_wait_for(ctrl_c):
    released, hung = threading.Event(), []

    def hang(picks, random):
        hung.append(threading.current_thread())
        ctrl_c()
        released.wait()
        return 0, 0

    with pytest.raises(KeyboardInterrupt):
        play_match(OneRound(hang), RANDOM, RANDOM, 1, seed=0, threads=2)
    assert (hung[0].is_alive(), hung[0].daemon) == (True, True)
    released.set()


def test_closing_a_searcher_ends_its_search():
    class Closing(FlatPolicy):
        rows = 0

        def submit(self, request):
            self.rows += len(request)
            player.close()
            return super().submit(request)

    advisor = dataclasses.replace(flat_advisor("tic_tac_toe", 300), policy=Closing())
    player = SearchPlayer(Advisors([(1.0, advisor)]), 0)
    play_match(advisor.game, Entrant("searcher", lambda: player), RANDOM, 1, seed=0)
    assert advisor.policy.rows < 60


def test_the_dashboard_plays_every_request_in_one_environment_from_the_main_thread(simulator, tmp_path):
    name, checkpoint, log = simulator
    run = RunDirectory(shutil.copytree(Path(__file__).parents[1] / "run/format-1", tmp_path / "run"))
    shutil.copy(checkpoint, run.checkpoint("main-300"))
    move = Move(run="run", member="latest", seat=0, seed=0, simulations=0, actions=[1])
    with contextlib.closing(Play(Runs([run.path]), [], name, None, False)) as play, ThreadPoolExecutor(1) as pool:
        answers = [pool.submit(play.answer, play.prepare("run"), move).result() for _ in range(5)]
    assert {each["caption"] for each in answers} == {"The game is over. Returns: player 1."}
    built, closed = built_and_closed(log)
    assert built == closed < 5
