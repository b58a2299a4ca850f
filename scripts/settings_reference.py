"""Print docs/settings.md, from the settings' own definitions: `python scripts/settings_reference.py`."""

import inspect
import itertools
import json
import textwrap

from pydantic.fields import FieldInfo

from league.algorithms.common.replaying import ReplaySettings
from league.algorithms.registry import BUILT_IN
from league.config.loading import fields
from league.config.presets import PER_POINT, SUBSAMPLE
from league.config.settings import LearnerSettings, Settings

PREFACE = """\
# Settings

<!-- Made by scripts/settings_reference.py from league/config/settings.py and the algorithms. -->

The defaults below are those for Go with V-trace, on a short budget. [Longer budgets and other games](games.md#defaults)
and algorithms get their own, which [`league settings`](runs.md#seeing-the-settings) shows. To change a setting, use
`--set`, or a TOML file with `--config`:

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
ALGORITHMS = [
    ("With `--algorithm vtrace`", BUILT_IN["vtrace"].Settings, LearnerSettings),
    ("With `--algorithm ppo`", BUILT_IN["ppo"].Settings, LearnerSettings),
    ("With a replay: `gumbel`, `muzero`, `ddpg` and `td3`", ReplaySettings, LearnerSettings),
    ("With a search: `gumbel` and `muzero`", BUILT_IN["gumbel"].Settings, ReplaySettings),
    ("With `--algorithm muzero`", BUILT_IN["muzero"].Settings, BUILT_IN["gumbel"].Settings),
    ("With `--algorithm ddpg` or `td3`", BUILT_IN["ddpg"].Settings, ReplaySettings),
]
BOUNDS = {"gt": "above", "ge": "from", "le": "up to", "lt": "below"}


def row(key: str, field: FieldInfo) -> str:
    unset = field.is_required() or field.default_factory or field.default is None
    default = "" if unset else f"`{json.dumps((PER_POINT | SUBSAMPLE).get(key, field.default))}`"
    bounds = [
        f"{word} {getattr(bound, name):,}"
        for bound in field.metadata
        for name, word in BOUNDS.items()
        if getattr(bound, name, 2**63) < 2**63
    ]
    return f"| `{key}` | {default} | {' '.join(bounds)} | {field.description} |"


def own_section(title: str, kind: type[LearnerSettings], base: type[LearnerSettings]) -> list[str]:
    """Return a row for each setting that a class adds to its base, and name those of the base's that it refuses."""
    rows = [row(f"learner.{name}", field) for name, field in fields(kind) if name not in base.model_fields]
    unused = ", ".join(f"`{name}`" for name in sorted(kind.unused - base.unused))
    note = [*textwrap.wrap(f"These have no effect here, and are refused: {unused}.", 120), ""] if unused else []
    return [f"### {title}\n", *HEADER, *rows, "", *note]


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
            lines += itertools.chain(*itertools.starmap(own_section, ALGORITHMS))
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
