"""What `league settings` shows."""

import json
from collections.abc import Mapping
from typing import Any


def print_settings(report: Mapping[str, Any]) -> None:
    """Print each setting as a line of TOML, with its source as a comment. So the output is also a `--config` file."""
    for line in [*report["notices"], *(f"Warning: {each}" for each in report["warnings"])]:
        print("\n".join(f"# {part}" for part in line.splitlines()))
    given = {key: each for key, each in report["settings"].items() if each["value"] is not None}
    section = None
    for key, each in given.items():
        if section != (section := key.rpartition(".")[0]):
            print()
        assignment = f"{key} = {_toml(each['value'])}"
        print(f"{assignment:<46} # {each['source']}")


def _toml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
