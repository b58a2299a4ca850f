"""The fixed handicap points, as GTP defines them."""


def most_stones(size: int) -> int:
    return 0 if size < 7 else 9 if size % 2 and size > 7 else 4


def fixed_points(stones: int, size: int) -> list[int]:
    near, middle = 2 if size < 13 else 3, size // 2
    far = size - 1 - near
    corners = [(near, near), (far, far), (far, near), (near, far)]
    sides = [(middle, near), (middle, far), (near, middle), (far, middle)]
    has_centre = stones > 4 and stones % 2 == 1
    points = (corners + sides)[: stones - has_centre] + [(middle, middle)] * has_centre
    return [row * size + column for row, column in points]
