"""`hwadmit`, with a rule that misbehaves on request.

An object asks for it with the annotation `test/do`. Guards are only proven by work that would really not end.
"""

import os
import signal
import time
from pathlib import Path

from webhook.engine import judge
from webhook.fields import text_at
from webhook.server import fair_queue, protocol, service

protocol.ARRIVAL_SECONDS = 3
fair_queue._MOST_WAITING = 300
service._DRY_RUN_SECONDS = 12
service._SLICE_SECONDS = 0.05  # so that no test depends on the machine's speed
examine = judge._examine


def misbehave(subject, *others, **options):
    verb, _, argument = text_at(subject.raw, "metadata", "annotations", "test/do").partition(" ")
    if verb == "hang":  # as a call into C does, which no handler interrupts
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    if verb in ("spin", "hang"):
        end = time.monotonic() + 100
        while time.monotonic() < end:
            pass
    elif verb == "dawdle":  # for longer than the short slice
        end = time.thread_time() + 0.01
        while time.thread_time() < end:
            pass
    elif verb == "starve":  # as when other processes have the CPU
        for _ in range(int(float(argument) * 10)):
            time.sleep(0.1)
    elif verb == "hold":  # until the test lets go
        Path(f"{argument}.{os.getpid()}.held").touch()
        while not os.path.exists(argument):
            sum(range(100_000))  # which ends its slice on the event loop
            time.sleep(0.01)
    elif verb == "note":
        with open("order", "a") as order:
            print(argument, file=order)
    elif verb == "hoard":
        bytearray(700 * 2**20)
    elif verb == "die":
        os._exit(1)
    return examine(subject, *others, **options)


judge._examine = misbehave

if __name__ == "__main__":
    from webhook.__main__ import main

    main()
