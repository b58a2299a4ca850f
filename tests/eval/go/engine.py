"""A GTP engine that answers `genmove` as its argument says: with that text, or by misbehaving."""

import sys
import threading

manner = sys.argv[1]
for line in sys.stdin:
    reply = "="
    if line.startswith("genmove"):
        if manner == "crash":
            sys.exit("out of cheese")
        if manner == "hang":
            threading.Event().wait()
        while manner == "babble":
            print("thinking" * 100)
        reply = {"refuse": "? no", "chatty": "Loading the network\r\n= PASS\r"}.get(manner, f"= {manner}")
    print(reply + "\n", flush=True)
