import socket
import subprocess
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30, errors=(AssertionError,)):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
            assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        except errors:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.1)


class Daemon:
    """A process of ours that logs to a file, and can be started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = list(map(str, command)), log, options
        self.start()

    def start(self):
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.options
            )

    def kill(self):
        self.process.kill()
        self.process.wait()
