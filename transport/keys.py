"""The CURVE keys of a run that accepts other machines, kept in files that only their owner can read."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal, Self

import zmq
from pydantic import BaseModel, Field

from league.errors import InputError

_Z85 = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$", repr=False)]
_MAX_BYTES = 4096


class Key(BaseModel, frozen=True):
    """The key pair of one end of a connection, and the public key of the only other end that it accepts."""

    format: Literal[1] = 1
    end: Literal["server", "worker"]
    public: _Z85
    secret: _Z85
    other: _Z85

    @classmethod
    def pair(cls) -> tuple[Self, Self]:
        """Generate a server's key, and the matching key that all its workers share."""
        server, worker = ([each.decode() for each in zmq.curve_keypair()] for _ in range(2))
        return (
            cls(end="server", public=server[0], secret=server[1], other=worker[0]),
            cls(end="worker", public=worker[0], secret=worker[1], other=server[0]),
        )

    @classmethod
    def read(cls, path: Path, end: str) -> Self:
        """Read the key of this `end`. Raise InputError if the file is unreadable, damaged or for the other end."""
        try:
            with path.open("rb") as file:
                content = file.read(_MAX_BYTES)
            key = cls.model_validate(json.loads(content))  # json.loads also takes UTF-16 and byte-order marks
            zmq.curve_public(key.secret.encode())
        except OSError as error:
            raise InputError(f"Cannot read the key {path}: {error.strerror}.") from None
        except (ValueError, RecursionError, zmq.ZMQError):  # their messages would quote the secret
            raise InputError(f"{path} is damaged, or is not the {end}.key of a run that listens.") from None
        if key.end != end:
            raise InputError(f"{path} is a {key.end}'s key. Use the run's {end}.key.")
        return key

    def write(self, path: Path) -> None:
        """Write the key to a new file that only its owner can read."""
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(self.model_dump_json(indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())


def is_private(path: Path) -> bool:
    """Return whether the path is a file that this user owns and nobody else can access."""
    return path.is_file() and path.stat().st_uid == os.getuid() and not path.stat().st_mode & 0o077
