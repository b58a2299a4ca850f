"""Measure a go9 run as an opponent and a teacher: `python scripts/measure_play.py RUN [PART...]`.

It needs GNU Go, and Chromium for the dashboard. Games are kept in RUN/measured. Keep the machine otherwise idle.
"""

import contextlib
import itertools
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from playwright.sync_api import sync_playwright
from sgfmill import sgf, sgf_moves
from trials import LEAGUE, run_parts

import league
from league.eval.go.opponent import Engine
from league.eval.go.programs import find_engine
from league.eval.results import wilson_interval
from league.games.go.game import Go
from league.games.go.notation import read_vertex, vertex
from league.games.protocol import Episode

KOMI, MOST_MOVES = 7.5, 300


def engine(*command: object) -> contextlib.closing[Engine]:
    """A refusal, such as that of an illegal move, raises an error."""
    return contextlib.closing(Engine([str(each) for each in command], timeout=120))


def ours(run: Path, *flags: object) -> contextlib.closing[Engine]:
    return engine(*LEAGUE, "gtp", "--checkpoint", run, "--seed", 0, *flags)


def gnugo(seed: int, level: int) -> contextlib.closing[Engine]:
    flags = "--chinese-rules", "--never-resign", "--level", level, "--seed", seed
    return engine(find_engine("gnugo"), "--mode", "gtp", *flags)


def tell(players: list[Engine], *lines: str) -> None:
    for player, line in itertools.product(dict.fromkeys(players), lines):
        player.ask(line)


def play(players: list[Engine], handicap: int = 0) -> list[str]:
    """The moves, up to two passes or a resignation. Black is the first player."""
    tell(players, "boardsize 9", "clear_board", f"komi {0.5 if handicap else KOMI}")
    if handicap:
        assert len({frozenset(each.ask(f"fixed_handicap {handicap}").split()) for each in players}) == 1
    moves: list[str] = []
    while moves[-2:] != ["pass", "pass"] and "resign" not in moves:
        assert len(moves) < MOST_MOVES, "the game did not finish"
        turn = (len(moves) + bool(handicap)) % 2
        moves.append(move := players[turn].ask(f"genmove {'bw'[turn]}").lower())
        if move != "resign":
            tell([each for each in players if each is not players[turn]], f"play {'bw'[turn]} {move}")
    return moves


def save(path: Path, moves: list[str]) -> Path:
    path.parent.mkdir(exist_ok=True)
    actions = [read_vertex(each, 9) for each in moves if each != "resign"]
    path.write_bytes(Go(9).record(Episode(actions, ("black", "white"))).content)
    return path


def share(count: float, games: int) -> str:
    low, high = wilson_interval(count / games, games)
    return f"{count:g} of {games} ({low:.2f} to {high:.2f})"


def search(run: Path) -> None:
    (result,) = league.evaluate(run_dir=run, opponents=["self"], games=100, simulations=200)["results"]
    print(f"200 simulations against none: {share(result['score'] * 100, 100)}, {result['distinct_games']} distinct.")
    with ours(run, "--simulations", 200) as player:
        player.ask("genmove b")  # the first move waits for the start
        began, moves = time.monotonic(), sum(len(play([player, player])) for _ in range(3))
        print(f"{(time.monotonic() - began) / moves:.3f} s a move by GTP, over {moves} moves.")


def gtp(run: Path) -> None:
    with ours(run) as player:
        for title, handicaps in (("Even games", [0] * 20), ("Handicap games", [2, 2, 3, 3, 4, 4, 5, 5, 9, 9])):
            wins = resigned = 0
            for number, handicap in enumerate(handicaps):
                with gnugo(number + 1, level=1) as other:
                    moves = play([other, player] if number % 2 else [player, other], handicap)
                    resigned += "resign" in moves
                    wins += "resign" not in moves and other.ask("final_score")[0] == "BW"[number % 2]
                    if not handicap:
                        path = save(run / f"measured/gtp-{number}.sgf", moves)
                        check_loads(path, set(player.ask("list_stones black").split()))
            print(f"{title} against GNU Go at level 1: won {share(wins, len(handicaps))}, resigned {resigned}.")


def check_loads(path: Path, black_stones: set[str]) -> None:
    board, moves = sgf_moves.get_setup_and_moves(sgf.Sgf_game.from_bytes(path.read_bytes()))
    for colour, point in moves:
        if point:
            board.play(*point, colour)
    by_sgfmill = {vertex(9 * row + col, 9) for colour, (row, col) in board.list_occupied_points() if colour == "b"}
    with gnugo(1, level=1) as reader:
        reader.ask(f"loadsgf {path}")
        assert by_sgfmill == set(reader.ask("list_stones black").split()) == black_stones


def komi(run: Path) -> None:
    print("| Komi | Black's win rate on the empty board, by GTP | Black's wins in self-play |\n|---|---|---|")
    with ours(run) as player:
        for each in (-12.5, 0.5, 7.5, 14.5, 27.5):
            tell([player], "clear_board", f"komi {each}")
            forecast = int(re.findall(r"winrate (\d+)", player.ask("lz-genmove_analyze b"))[0]) / 10_000
            report = league.evaluate(run_dir=run, game=f"go9(komi={each})", opponents=["self"], games=200)
            black, white = report["results"][0]["seats"]
            print(f"| {each} | {forecast:.2f} | {share(black['wins'] + white['losses'], 200)} |")


def ordinary_games(run: Path) -> Iterator[tuple[list[str], str]]:
    """Thirty that GNU Go plays against itself at its usual level and ends with dead stones, with its results."""

    def game(seed: int) -> dict[str, str]:
        if not (path := run / f"measured/ordinary-{seed}.json").exists():
            with gnugo(seed, level=10) as both:
                moves = " ".join(play([both, both]))
                facts = {"moves": moves, "dead": both.ask("final_status_list dead"), "result": both.ask("final_score")}
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(facts))
        return dict(json.loads(path.read_text()))

    games = (each for each in map(game, itertools.count(1)) if each["dead"])
    return ((each["moves"].split(), each["result"]) for each in itertools.islice(games, 30))


def endings(run: Path) -> None:
    passed, agreed = [], []
    with ours(run) as player:
        for moves, result in ordinary_games(run):
            tell([player], "clear_board", *(f"play {'bw'[n % 2]} {move}" for n, move in enumerate(moves[:-1])))
            passed.append(player.ask(f"genmove {'wb'[len(moves) % 2]}") == "pass")
            agreed.append(player.ask("final_score")[0] == result[0])
    both = sum(map(all, zip(passed, agreed, strict=True)))
    print(f"It passed in {sum(passed)}, named GNU Go's winner in {sum(agreed)}, and did both in {share(both, 30)}.")


def blunders(run: Path) -> None:
    """GNU Go's first ten or eleven moves, and then one in a corner."""
    listed = first = 0
    for number, (moves, _) in enumerate(ordinary_games(run)):
        with tempfile.TemporaryDirectory() as folder:
            report = league.analyze(save(Path(folder, "game.sgf"), planted := [*moves[: 10 + number % 2], "A1"]), run)
        listed += len(planted) in report["mistakes"]
        first += [len(planted)] == report["mistakes"][:1]
    print(f"The planted move is listed as a mistake in {share(listed, 30)}, and as the largest in {first}.")


def dashboard(run: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        long, lines = shutil.copytree(run, Path(folder, "long")), (run / "metrics.jsonl").read_text().splitlines()
        with (long / "metrics.jsonl").open("w") as file:
            for step, line in zip(range(1_000_000), itertools.cycle(list(map(json.loads, lines)))):
                print(json.dumps(line | {"step": step, "time": step}), file=file)
        with subprocess.Popen([*LEAGUE, "dashboard", long, "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
            assert server.stdout
            url, seconds = json.loads(server.stdout.readline())["url"], []
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for _ in range(5):
                page, began = browser.new_page(), time.monotonic()
                page.goto(url)
                page.locator("section", has_text="Elo").locator(".legend li").first.wait_for()
                seconds.append(time.monotonic() - began)
                page.close()
            server.terminate()
        size = (long / "metrics.jsonl").stat().st_size / 1e6
    print(f"With a million lines ({size:.0f} MB), it opens in {fmean(seconds):.2f} s, and {max(seconds):.2f} at most.")


PARTS = {each.__name__: each for each in (search, gtp, komi, endings, blunders, dashboard)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
