"""Starts processes as copies of the server, so that they share its memory and have nothing to import.

The copies are made of a template, which is forked while the server has no thread, listener or key. The standard
library's fork server is a new interpreter, which shares nothing with ours, and needs a folder to write to.
"""

import gc
import os
import signal
import socket
from collections.abc import Callable
from multiprocessing.connection import Connection

Main = Callable[[Connection, int], None]


class Template:
    def __init__(self, main: Main) -> None:
        """Forks the template. Each copy of it calls `main` with its end of a connection, and a number."""
        self.orders, theirs = socket.socketpair()  # ours becomes readable only when the template is gone
        gc.collect()
        gc.freeze()  # or a collection would write to every page, and so copy it
        with theirs:
            if os.fork() == 0:
                try:
                    self.orders.close()
                    _copy_on_order(theirs, main)
                finally:
                    os._exit(0)  # also of each copy, so that none runs the server's own clean-up

    def copy(self, number: int) -> Connection:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(self.orders, [bytes([number])], [theirs.fileno()])
            return Connection(ours.detach())


def _copy_on_order(orders: socket.socket, main: Main) -> None:
    # These processes end when their connection does, so they outlast a signal to the group that starts a drain.
    # An ignored SIGCHLD leaves no zombies.
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(ignored, signal.SIG_IGN)
    while True:
        order, descriptors, *_ = socket.recv_fds(orders, 1, 1)
        if not order:
            return
        with Connection(descriptors[0]) as connection:
            if os.fork() == 0:
                orders.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                main(connection, order[0])
                return
