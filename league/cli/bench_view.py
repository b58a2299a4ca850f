"""What `league bench` shows."""

from collections.abc import Mapping
from typing import Any

from league.cli.formatting import table


def print_bench(report: Mapping[str, Any]) -> None:
    engines, bare, off = (report[key] for key in ("engine_moves_per_s", "bare_rows_per_s", "learner_off_moves_per_s"))
    rates = [
        ("Our Go engine, moves", engines["league"], None),
        ("OpenSpiel's", engines["openspiel"], engines["league"]),
        ("PettingZoo's", engines["pettingzoo"], engines["league"]),
        ("ZeroMQ round trips", report["round_trips_per_s"], None),
        ("The bare network on one core, rows forward", bare["forward"], None),
        ("Forward and backward", bare["train"], None),
        ("Training, moves", report["moves_per_s"], None),
        ("Rows trained on", report["trained_per_s"], None),
        ("With the learner off, moves", off["batched"], None),
        ("And with one game a request", off["one_game_a_request"], off["batched"]),
    ]
    rows = [(name, f"{rate:,.0f}", f"{ours / rate:.1f} times" if ours else "") for name, rate, ours in rates]
    network = report["network"]
    print(f"go9 on {report['cores']} cores, with {network['width']} channels and {network['blocks']} blocks")
    print(table([("", "A second", "Ours is"), *rows]))
    print(f"Efficiency: {report['efficiency']:.2f} of the machine goes into the network's own arithmetic.")
