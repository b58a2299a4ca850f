"""The fixed handicap points, as GTP defines them."""


def most_stones(size: int) -> int:
    """Return the largest fixed handicap on a board of this size."""
    return 0 if size < 7 else 9 if size % 2 and size > 7 else 4


def fixed_points(stones: int, size: int) -> list[int]:
    """Return the actions at which a fixed handicap's stones are placed."""
    near = 2 if size < 13 else 3
    middle = size // 2
    far = size - 1 - near
    corners = [(near, near), (far, far), (far, near), (near, far)]
    edges = [(middle, near), (middle, far), (near, middle), (far, middle)]
    centre = [(middle, middle)] if stones > 4 and stones % 2 == 1 else []
    points = (corners + edges)[: stones - len(centre)] + centre
    return [row * size + column for row, column in points]
