"""Where every worker starts: `python -m league.runtime.workers MODULE`, with its assignment on standard input."""

import gc
import importlib
import signal
import sys

# Slurm and systemd send SIGTERM to every process at once, and a worker must outlast it to help its parent to save.
# It is handled, since children would inherit an ignored one.
signal.signal(signal.SIGTERM, lambda *_: None)

gc.disable()  # collections would take a fifth of torch's import, and find nothing
role = importlib.import_module(sys.argv[1])
gc.freeze()
gc.enable()

role.main(sys.stdin.buffer.read())
