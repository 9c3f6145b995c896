"""Holds a GPU pod until the node's driver is there. It uses no GPU and no network."""

# This is the `hwadmit-probe` of a pip install, which has no compiler. Our images have starter/probe.c in its place,
# and one set of tests holds both to the same behaviour.

import argparse
import os
import signal
import sys
import time

_POLL_SECONDS = 0.25
_REMINDER_SECONDS = 15


def _missing(drivers: list[str], marker: str | None) -> list[str]:
    found = []
    if not any(map(os.path.exists, drivers)):
        found.append(f"the NVIDIA kernel driver ({' or '.join(drivers)})")
    if marker and not os.path.exists(marker):
        found.append(f"the GPU Operator's marker ({marker})")
    return found


def _say(text: str) -> None:
    print(f"hwadmit: {text}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", action="append", required=True, help="any one of these paths must exist")
    parser.add_argument("--marker", help="this path must exist too")
    parser.add_argument("--timeout", type=float, default=120)
    parser.add_argument("--on-timeout", choices=("continue", "fail"), default="continue")
    options = parser.parse_args()
    # PID 1 gets no default signal handling, and would sit out the pod's whole grace period.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    began = said_at = time.monotonic()
    said: list[str] = []
    while missing := _missing(options.driver, options.marker):
        now = time.monotonic()
        if now - began >= options.timeout:
            failing = options.on_timeout == "fail"
            outcome = "failing" if failing else "starting the pod anyway"
            _say(f"gave up after {options.timeout:g} s without {' and '.join(missing)}; {outcome}")
            sys.exit(int(failing))
        if missing != said or now - said_at >= _REMINDER_SECONDS:
            _say(f"waiting for {' and '.join(missing)}")
            said, said_at = missing, now
        time.sleep(_POLL_SECONDS)
    _say(f"the GPU stack is ready, after {time.monotonic() - began:.1f} s")
