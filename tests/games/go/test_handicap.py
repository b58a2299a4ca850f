import subprocess

from league.games.go.handicap import fixed_points, most_stones
from league.games.go.notation import vertex


def test_fixed_handicaps_are_gnu_gos(gnugo):
    cases = [(size, stones) for size in (7, 8, 9, 11, 13, 14, 19) for stones in range(2, 10)]
    commands = "".join(f"boardsize {size}\nclear_board\nfixed_handicap {stones}\n" for size, stones in cases)
    replies = subprocess.check_output([gnugo, "--mode", "gtp"], input=commands, text=True).split("\n\n")[2::3]
    for (size, stones), reply in zip(cases, replies, strict=True):
        assert reply.startswith("=") == (stones <= most_stones(size))
        assert reply[0] == "?" or set(reply.split()[1:]) == {vertex(each, size) for each in fixed_points(stones, size)}
