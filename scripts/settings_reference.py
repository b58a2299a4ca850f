"""Print docs/settings.md, from the settings' own definitions: `python scripts/settings_reference.py`."""

import inspect
import itertools
import json

from pydantic.fields import FieldInfo

from league.algorithms.registry import BUILT_IN
from league.config.loading import fields
from league.config.presets import PER_POINT
from league.config.settings import LearnerSettings, Settings

PREFACE = """\
# Settings

<!-- Made by scripts/settings_reference.py from league/config/settings.py and the algorithms. -->

The defaults below are those for Go with V-trace, on a short budget. [Longer budgets and other games](games.md#defaults)
get their own, which [`league settings`](runs.md#seeing-the-settings) shows. To change a setting, use `--set`, or a TOML
file with `--config`:

```sh
league train --game go9 --set learner.entropy=0.05 --set evaluation.opponents=random,gnugo:3
league train --config long.toml
```

```toml
game = "go9"

[budget]
minutes = 60

[learner]
entropy = 0.05
```

Flags win over `--set`, which wins over the file, which wins over what a resumed run has stored. The file may be UTF-8
or UTF-16, with any line endings, up to 1 MB. `game`, `algorithm`, `seed`, `network`, `learner.optimiser` and the
league's live members cannot change on `--resume`.
"""
HEADER = ["| Setting | Default | Range | Meaning |", "|---|---|---|---|"]
BOUNDS = {"gt": "above", "ge": "from", "le": "up to", "lt": "below"}


def row(key: str, field: FieldInfo) -> str:
    unset = field.is_required() or field.default_factory or field.default is None
    default = "" if unset else f"`{json.dumps(PER_POINT.get(key, field.default))}`"
    bounds = [
        f"{word} {getattr(bound, name):,}"
        for bound in field.metadata
        for name, word in BOUNDS.items()
        if getattr(bound, name, 2**63) < 2**63
    ]
    return f"| `{key}` | {default} | {' '.join(bounds)} | {field.description} |"


def own_rows(algorithm: str) -> list[str]:
    """Return a row for each setting that an algorithm adds."""
    entries = fields(BUILT_IN[algorithm].Settings)
    return [row(f"learner.{name}", field) for name, field in entries if name not in LearnerSettings.model_fields]


def model_of(section: str) -> type:
    """Return the class that describes a section. The docstring of `learner`'s stored class is not for users."""
    return LearnerSettings if section == "learner" else type(Settings.model_fields[section].default)


def reference() -> str:
    lines = [PREFACE]
    for section, entries in itertools.groupby(fields(), key=lambda entry: entry[0].rpartition(".")[0]):
        lines.append(f"## {section or 'Top level'}\n")
        if section and (about := model_of(section).__doc__):
            lines.append(inspect.cleandoc(about) + "\n")
        lines += [*HEADER, *itertools.starmap(row, entries), ""]
        if section == "learner":
            for name in BUILT_IN:
                lines += [f"### With `--algorithm {name}`\n", *HEADER, *own_rows(name), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
