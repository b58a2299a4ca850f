"""Go games as SGF."""

from collections.abc import Sequence

from sgfmill import sgf


def write_sgf(size: int, komi: float, actions: Sequence[int], players: Sequence[str], result: str) -> str:
    game = sgf.Sgf_game(size)
    for key, value in {"KM": komi, "RU": "Chinese", "PB": players[0], "PW": players[1], "RE": result}.items():
        game.get_root().set(key, value)
    for number, action in enumerate(actions):
        point = divmod(int(action), size) if action < size * size else None
        game.extend_main_sequence().set_move("bw"[number % 2], point)
    return game.serialise(wrap=None).decode()
