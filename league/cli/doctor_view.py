"""What `league doctor` shows."""

import textwrap
from collections.abc import Mapping
from typing import Any


def print_doctor(report: Mapping[str, Any]) -> None:
    extras = [name for name, is_installed in report["extras"].items() if is_installed]
    lines = {
        "Versions": ", ".join(f"{name} {version or 'missing'}" for name, version in report["versions"].items()),
        "Machine": f"{report['platform']}, {report['cpus']} CPUs, {report['memory_bytes'] / 1e9:.1f} GB of memory",
        "Device": f"{report['device']['name']}, since {report['device']['reason']}",
        "Engines": ", ".join(f"{name} {path or 'not found'}" for name, path in report["engines"].items()),
        "Extras": ", ".join(extras) or "none",
    }
    for title, line in lines.items():
        print(textwrap.fill(f"{title:10}{line}", 110, subsequent_indent=" " * 10, break_on_hyphens=False))
    print("\nTo fix:" if report["problems"] else "\nNothing needs fixing.", *report["problems"], sep="\n- ")
    if report["suggestions"]:
        print("\nOptional:", *report["suggestions"], sep="\n- ")
