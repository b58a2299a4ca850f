"""Parses SGF text into a tree of properties, and writes it back. Accepts what editors and servers write, and FF[3]."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

MAX_NESTING = 1000
MAX_NODES = 100_000

Node: TypeAlias = dict[str, list[str]]  # the values of each property, still escaped

_VALUE = r"\[((?:[^\\\]]++|\\.)*+)\]"
_START = re.compile(r"\(\s*;")
_ROOT = re.compile(r"\(\s*;\s*(?:GM|FF|SZ|CA|AP)\[")
_BARE_START = re.compile(r"\(\s*[A-Za-z]++\s*\[")  # some publishers leave out the root's semicolon
_TOKEN = re.compile(rf"\s*+(?:([();])|([A-Za-z]++)|{_VALUE})", re.DOTALL)


@dataclass(slots=True)
class Tree:
    """A sequence of nodes, followed by its variations. The first variation continues the main line."""

    nodes: list[Node] = field(default_factory=list)
    variations: list["Tree"] = field(default_factory=list)

    def main_line(self) -> list[Node]:
        tree = self
        nodes = list(self.nodes)
        while tree.variations:
            tree = tree.variations[0]
            nodes += tree.nodes
        return nodes


def parse(text: str) -> tuple[Tree, bool]:
    """Return the first game in the text, and whether another game follows. Raise ValueError, naming any defect."""
    tree, end = _parse_from(text, _first_start(text))
    return tree, bool(_START.search(text, end))


def parse_all(text: str) -> Iterator[Tree | ValueError]:
    """Yield each game of a collection, or its defect. After a defect, it looks for the next root node."""
    start: re.Match[str] | None = _first_start(text)
    while start:
        try:
            tree, end = _parse_from(text, start)
        except ValueError as error:
            yield error
            start = _ROOT.search(text, start.end())
        else:
            yield tree
            start = _START.search(text, end)


def _first_start(text: str) -> re.Match[str]:
    if not (start := _START.search(text) or _BARE_START.search(text)):
        raise ValueError("it is not SGF, which begins with (;")
    return start


def _parse_from(text: str, start: re.Match[str]) -> tuple[Tree, int]:
    """Return the game that starts there, and where it ends."""
    open_trees = [root := Tree()]
    place = start.start() + 1
    nodes = 0
    values: list[str] | None = None
    while token := _TOKEN.match(text, place):
        mark, name, value = token.groups()
        tree = open_trees[-1]
        if mark == ";" or (name and not tree.nodes):
            if tree.variations:  # old files leave the last variation out of brackets
                tree.variations.append(Tree())
                tree = open_trees[-1] = tree.variations[-1]
            tree.nodes.append({})
            if (nodes := nodes + 1) > MAX_NODES:
                raise ValueError(f"it has over {MAX_NODES:,} nodes")
        if mark == "(":
            if len(open_trees) > MAX_NESTING:
                raise ValueError(f"its variations are nested over {MAX_NESTING:,} deep")
            tree.variations.append(Tree())
            open_trees.append(tree.variations[-1])
        elif mark == ")" and open_trees.pop() and not open_trees:
            return root, token.end()
        elif value is not None:
            if values is None:
                break
            values.append(value)
        if value is None:  # FF[3] allows small letters among a name's capitals, as in AddBlack
            values = tree.nodes[-1].setdefault(re.sub("[a-z]", "", name) or name.upper(), []) if name else None
        place = token.end()
    rest = text[place:].lstrip()
    if not token and rest[:1] in ("", "["):
        raise ValueError("it ends before its game does, so it has been cut short")
    line = text.count("\n", 0, len(text) - len(rest)) + 1
    raise ValueError(f"line {line} has {rest[:12]!r} where a property or a move should be")


def serialise(tree: Tree) -> str:
    """Return a tree as SGF text."""
    parts: list[str] = []
    pending: list[Tree | None] = [tree]  # None stands for a closing bracket
    while pending:
        if (each := pending.pop()) is None:
            parts.append(")")
            continue
        parts += ["(", "\n".join(map(_node_text, each.nodes))]
        pending += [None, *reversed(each.variations)]
    return "".join(parts) + "\n"


def _node_text(node: Node) -> str:
    return ";" + "".join(f"{name}[{']['.join(values)}]" for name, values in node.items() if values)


def escaped(text: str) -> str:
    """Escape text for use as a property's value."""
    return re.sub(r"[\\\]]", r"\\\g<0>", text)


def text_of(node: Node, name: str) -> str:
    """Return a property's first value, unescaped, or an empty string."""
    value = (node.get(name) or [""])[0]
    return re.sub(r"\\(?:\r\n|[\r\n]|(.))", r"\1", value, flags=re.DOTALL).strip()
