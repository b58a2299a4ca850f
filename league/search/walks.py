"""The compiled hot loop of search: down each tree to a leaf, and back up with the leaf's outcome."""

import math

from league.compiling import compiled
from league.games.protocol import Flags, Floats, Integers, Numbers
from league.search import selection
from league.search.layout import NONE, OPEN, OVER, PENDING, Records

_SAMPLES_A_ROOT_OF_VISITS = 3.0  # progressive widening: how many outcomes of chance an edge may have
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2  # between the luck of an edge's children, which spreads any number of them evenly


@compiled()
def descend(
    nodes: Records,
    edges: Records,
    outcomes: Numbers,
    root_outcomes: Numbers,
    utility: Numbers,
    count: int,
    roots: Integers,
    luck: Numbers,
    gumbels: Numbers,
    rule: tuple[float, float, int, int],
) -> tuple[int, int]:
    """Go down from each of `roots` in turn. Return the new number of nodes, and of games that were found to be over.

    The new nodes are pending. A known end of a game is backed up at once, or its virtual loss would send the next
    descents to actions that are known to be worse. With no `gumbels` the rule is PUCT. Otherwise `rule` is σ's scale
    and least range, the number of simulations, and the number of actions considered at the root.
    """
    scale, least_range, simulations, considered = rule
    ended = 0
    for descent, root in enumerate(roots):
        at = root
        while nodes[at].status == OPEN:
            node = nodes[at]
            if not len(gumbels):
                chosen = selection.by_puct(node, edges)
            else:
                logits = selection.improved_logits(node, edges, scale, least_range)
                if at == root:
                    chosen = selection.by_halving(node, edges, logits, gumbels[root], simulations, considered)
                else:
                    chosen = selection.by_improved_policy(node, edges, logits)
            edge, child = edges[chosen], _child_to_visit(nodes, edges, chosen)
            if child == NONE:
                child, count = count, count + 1
                new = nodes[child]
                new.status, new.parent, new.edge, new.sibling, new.visits = PENDING, at, chosen, edge.child, 0
                new.luck = luck[descent] if edge.child == NONE else (nodes[edge.child].luck + _GOLDEN_STEP) % 1
                edge.child, edge.children = child, edge.children + 1
            at = child
        if nodes[at].status == OVER:
            _back_up(nodes, edges, outcomes, root_outcomes, utility, at)
            ended += 1
        else:
            while nodes[at].parent != NONE:
                edges[nodes[at].edge].waiting += 1
                at = nodes[at].parent
    return count, ended


@compiled()
def _child_to_visit(nodes: Records, edges: Records, index: int) -> int:
    """Return NONE for a new child. Samples of chance are equally likely, so the least visited one has its turn."""
    edge = edges[index]
    best = int(edge.child)
    if best == NONE or not (edge.children > 1 or nodes[best].is_by_chance):
        return best
    if edge.children < _SAMPLES_A_ROOT_OF_VISITS * math.sqrt(edge.visits + edge.waiting):
        return NONE
    child = nodes[best].sibling
    while child != NONE:
        if nodes[child].visits < nodes[best].visits:
            best = child
        child = nodes[child].sibling
    return best


@compiled()
def expand(
    nodes: Records,
    edges: Records,
    outcomes: Numbers,
    root_outcomes: Numbers,
    utility: Numbers,
    first: int,
    edge_count: int,
    seats: Integers,
    priors: Floats,
    is_over: Flags,
    is_by_chance: Flags,
) -> int:
    """Open the pending nodes from `first` on, and back up their `outcomes`. Return the new number of edges."""
    for row, seat in enumerate(seats):
        node = nodes[first + row]
        node.status, node.seat, node.is_by_chance = OVER if is_over[row] else OPEN, seat, is_by_chance[row]
        node.utility, node.first_edge = _utility_of(outcomes[first + row], utility, seat), edge_count
        for action in range(0 if is_over[row] else priors.shape[1]):
            if priors[row, action] > 0:
                edge = edges[edge_count]
                edge.action, edge.prior, edge.child, edge.total = action, priors[row, action], NONE, 0.0
                edge.children = edge.visits = edge.waiting = 0
                edge_count += 1
        node.end_edge = edge_count
        _back_up(nodes, edges, outcomes, root_outcomes, utility, first + row)
    return edge_count


@compiled()
def _back_up(
    nodes: Records, edges: Records, outcomes: Numbers, root_outcomes: Numbers, utility: Numbers, leaf: int
) -> None:
    """Count one simulation from a leaf up. Each edge gains the utility of the seat that chooses it."""
    outcome, node = outcomes[leaf], nodes[leaf]
    node.visits += 1
    while node.parent != NONE:
        edge, parent = edges[node.edge], nodes[node.parent]
        edge.visits, parent.visits = edge.visits + 1, parent.visits + 1
        edge.total += _utility_of(outcome, utility, parent.seat)
        if parent.parent == NONE:
            for kind in range(outcome.shape[0]):
                for seat in range(outcome.shape[1]):
                    root_outcomes[node.edge, kind, seat] += outcome[kind, seat]
        node = parent


@compiled()
def stop_waiting(nodes: Records, edges: Records, first: int, end: int) -> None:
    """Take back the virtual losses on the paths to these nodes."""
    for at in range(first, end):
        while nodes[at].parent != NONE:
            edges[nodes[at].edge].waiting = 0
            at = nodes[at].parent


@compiled()
def root_logits(nodes: Records, edges: Records, scale: float, least_range: float, logits: Numbers) -> None:
    """Write each root's improved logits into [roots, actions], at its legal actions."""
    for root in range(len(logits)):
        for index, logit in enumerate(selection.improved_logits(nodes[root], edges, scale, least_range)):
            logits[root, edges[nodes[root].first_edge + index].action] = logit


@compiled()
def _utility_of(outcome: Numbers, utility: Numbers, seat: int) -> float:
    total = 0.0
    for kind, weight in enumerate(utility):
        total += weight * outcome[kind, seat]
    return total
