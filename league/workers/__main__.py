"""Where every worker starts: `python -m league.workers ROLE`, with its assignment on standard input."""

import gc
import importlib
import signal
import sys

# Slurm and systemd send SIGTERM to every process at once, and a worker must outlast it to help its parent to save.
# It is handled, since children would inherit an ignored one.
signal.signal(signal.SIGTERM, lambda *_: None)

gc.disable()  # collections would take a fifth of torch's import, and find nothing
role = importlib.import_module(f"league.workers.{sys.argv[1]}")
gc.freeze()
gc.enable()

orders = sys.stdin.buffer.read()
if sys.argv[1] in ("actor", "evaluator", "guest"):  # those that call into a game
    from league.workers.assignment import Assignment
    from league.workers.watchdog import end_worker_if_hung

    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
role.main(orders)
