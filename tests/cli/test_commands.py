import json
import os
import pty
import re
import signal
import subprocess

import pytest

from league import InputError
from league.cli import commands
from tests.commands import LEAGUE, is_gone, league, wait_until
from tests.eval.go.test_opponent import engine


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["eval", "-h"]])
def test_help_imports_nothing_heavy(tmp_path, arguments):
    done = league(*arguments, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, done.stdout[:13]) == (0, "Usage: league")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "numba", "zmq", "pyspiel"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train", "Name a game"),
        ("train --game tic_tac_to", "Did you mean tic_tac_toe"),
        ("train --resume", "no run under ./runs"),
        ("train --resume --run-dir typo", "typo is not a run directory"),
        ("train --game go9 --set learner.entropi=1", "Did you mean learner.entropy"),
        ("train --game go9 --set learner.entropy=high", "should be a valid number"),
        ("train --game go9 --minutes 1 --steps 5", "only one of"),
        ("train --game go9 --minutes 0", "greater than 0"),
        ("standings nowhere", "nowhere is not a run directory"),
        ("status one --run-dir other", "not both"),
        ("train --game go9 --tracker wand", "Did you mean wandb?"),
        ("train --game go9 --config none.toml", "Cannot read none.toml"),
        ("train --game go9 --set evaluation.opponents=gnugo", "takes a level"),
        ("train --game go9 --run-dir /dev/null/run", "Cannot use /dev/null/run"),
        ("eval --checkpoint latest --games 0", "--games must be"),
        ("eval --checkpoint latest --json", "no run under ./runs"),
        ("status", "no run under ./runs"),
    ],
)
def test_bad_input_gets_one_line_and_starts_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "reserve_stdout", lambda _: None)  # it would keep this process's own
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(InputError) as raised:
        commands.app(arguments.split(), standalone_mode=False)
    assert (cause in str(raised.value), "\n" in str(raised.value)) == (True, False)
    assert (capsys.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])


@pytest.mark.parametrize("arguments", ["train --game go9 --minutes 0", "eval --checkpoint latest --json"])
def test_bad_input_exits_with_status_2_and_prints_its_line_on_stderr(tmp_path, arguments):
    done = league(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n"), done.stderr[:7]) == (2, "", 1, "Error: ")


def test_piped_training_prints_plain_lines(go_run):
    assert "\x1b" not in go_run.stdout
    assert re.search(r"left \| step \d+ \| [\d,]+ moves/s \| loss: policy", go_run.stdout)
    assert re.search(r"against random: won \d+% of 8 as black, \d+% of 8 as white; score \d.\d\d \(", go_run.stdout)


def test_a_terminal_gets_a_live_view_and_its_cursor_back(tmp_path):
    ours, theirs = pty.openpty()
    command = [*LEAGUE, "train", "--game", "go5", "--run-dir", "[red]run", "--set", "run.checkpoint_seconds=1"]
    command += ["--set", "network.width=16", "--set", "network.blocks=1", "--set", "evaluation.cpu_share=1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        screen = b""
        try:
            while not re.search(rb"random +\d+% of 8 +\d+% of 8", screen):
                screen += os.read(ours, 1 << 16)
        finally:
            process.send_signal(signal.SIGINT)
        while b"To continue it" not in screen:
            screen += os.read(ours, 1 << 16)
    os.close(ours)
    assert process.returncode == 0
    for text in (b"[red]run", b" left", b"moves/s", b"loss: policy", b"as black", b"as white", b"\x1b[?25h"):
        assert text in screen


def test_status_of_a_stopped_run(go_run):
    folder = go_run.path.parents[1]
    status = json.loads(league("status", "--json", cwd=folder).stdout)
    assert (status["state"], status["game"], status["step"], status["workers"]) == ("stopped", "go5", 300, [])
    assert status["moves"] > 300 * 192 > status["games"] > status["elapsed_s"] > 0
    assert re.search(r"finished.*step 300.*as black +as white.*random", league("status", cwd=folder).stdout, re.DOTALL)


def test_eval_prints_each_colour_and_exits_1_if_an_engine_fails(go_run):
    opponents = ("--opponent", engine("resign"), "--opponent", engine("crash"))
    done = league("eval", "--checkpoint", "latest", "--games", 4, *opponents, cwd=go_run.path.parents[1])
    assert done.returncode == 1
    assert re.search(r"both +4 +0 +0 +1.000 +0.51 to 1.00 .*\n +black +2 +0 +0 .*\n +white +2 +0 +0 ", done.stdout)
    assert re.search(r"both +0 +0 +0 +- .*\d failed", done.stdout, re.DOTALL)
    assert "crash: it exited before answering 'genmove" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_eval_takes_its_engines_with_it(go_run, start, number):
    command = start("eval", "--run-dir", go_run.path, "--opponent", engine("hang"), "--engine-timeout", 999)
    command.until(lambda: any(each.cmdline()[-1:] == ["hang"] for each in command.descendants() if not is_gone(each)))
    family = command.descendants()
    command.process.send_signal(number)
    command.process.wait()
    wait_until(lambda: all(map(is_gone, family)))
    assert number == signal.SIGKILL or (command.process.returncode, command.stderr) == (1, "Error: Interrupted.\n")
