"""OpenSpiel's small poker games in words. Their own text gives the cards as numbers, with no labels."""

from typing import Any

_RANKS = "23456789TJQK"
_SUITS = "♠♥"


def table(state: Any, seat: int | None) -> str | None:
    """Return what a seat knows, or with no seat everything. The result is None for any other game."""
    game = state.get_game()
    family, players = game.get_type().short_name, game.num_players()
    if family not in ("kuhn_poker", "leduc_poker"):
        return None
    suits = 2 if family == "leduc_poker" and not game.get_parameters().get("suit_isomorphism") else 1
    ranks = _RANKS[-(players + 1) :]
    cards, moves, replay = [], [], game.new_initial_state()
    for action in state.history():
        if replay.is_chance_node():
            cards.append(ranks[action // suits] + (_SUITS[action % suits] if suits > 1 else ""))
        else:
            mover = replay.current_player()
            moves.append(f"player{mover}: {replay.action_to_string(mover, action)}")
        replay.apply_action(action)
    lines = [
        ("Your" if owner == seat else f"player{owner}'s") + f" card: [{card if seat in (None, owner) else '?'}]"
        for owner, card in enumerate(cards[:players])
    ]
    lines += [f"Shared card: [{card}]" for card in cards[players:]]
    if family == "kuhn_poker":
        stakes = [1 + (f"player{owner}: Bet" in moves) for owner in range(players)]
    else:
        stakes = [round(each) for each in state.observation_tensor(0)[-players:]]
    lines.append(f"In the pot: {', '.join(f'{stake} from player{owner}' for owner, stake in enumerate(stakes))}")
    return "\n".join([*lines, *moves, f"The cards rank {' < '.join(ranks)}."])
