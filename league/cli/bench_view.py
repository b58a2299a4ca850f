"""What `league bench` shows."""

from collections.abc import Mapping
from typing import Any

from league.cli.formatting import table


def print_bench(report: Mapping[str, Any]) -> None:
    engines, bare, network = report["engine_moves_per_s"], report["bare_rows_per_s"], report["network"]
    place, whole = ("the GPU", "the GPU's time") if report["device"] == "cuda" else ("one core", "the machine")
    rates = [
        ("The game on one core, moves", engines["league"], None),
        (f"The bare network on {place}, rows forward", bare["forward"], None),
        ("Forward and backward", bare["train"], None),
        ("Training, moves", report["moves_per_s"], None),
        ("Rows trained on", report["trained_per_s"], None),
    ]
    if off := report.get("learner_off_moves_per_s"):
        rates += [
            ("With the learner off, moves", off["batched"], None),
            ("And with one game a request", off["one_game_a_request"], off["batched"]),
            ("ZeroMQ round trips", report["round_trips_per_s"], None),
            ("OpenSpiel's Go on one core, moves", engines["openspiel"], engines["league"]),
            ("PettingZoo's", engines["pettingzoo"], engines["league"]),
        ]
    rows = [(name, f"{rate:,.0f}", f"{ours / rate:.1f} times" if ours else "") for name, rate, ours in rates]
    size = f"the network of a {report['minutes']:g}-minute run: width {network['width']} and {network['blocks']} blocks"
    print(f"{report['game']} on {report['cores']} cores, device {report['device']}, with {size}")
    print(table([("", "A second", "Ours is" if off else ""), *rows]))
    print("Cores in use: " + ", ".join(f"{role} {used:.2f}" for role, used in report["cores_used"].items()) + ".")
    print(f"Efficiency: {report['efficiency']:.2f} of {whole} goes into the network's own arithmetic.")
    print(f"Bottleneck: {report['bottleneck']['role']}. {report['bottleneck']['reason']}")
