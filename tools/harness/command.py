"""Runs the `hwadmit` command: in this process, unless the process itself matters."""

import gc
import logging
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import ExitStack, chdir, contextmanager

from tools.harness.programs import HWADMIT

_LONGEST_SECONDS = 120
_SERVERS = ("serve", "lsp")  # they take over signals, logging or the standard streams
_READ_AT_START = ("PYTHON", "LANG", "LC_")  # variables that a running interpreter no longer looks at


class TimedOut(BaseException):
    """The command ran too long. It is no Exception, which the command would report as its own failure."""


def environment(kubeconfig=None, **variables):
    """Never the developer's own cluster or settings."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("HWADMIT_", "KUBE"))}
    return clean | ({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}) | variables


def hwadmit(*arguments, text=None, kubeconfig=None, cwd=None, own_process=False, **variables):
    """Returns what `subprocess.run` would. Pass `own_process` from any thread but the main one."""
    command = [str(HWADMIT), *map(str, arguments)]
    env = environment(kubeconfig, **variables)
    is_server = bool(arguments) and arguments[0] in _SERVERS
    if own_process or is_server or any(name.startswith(_READ_AT_START) for name in variables):
        result = subprocess.run(
            command, input=text or "", capture_output=True, text=True, env=env, cwd=cwd, timeout=_LONGEST_SECONDS
        )
    else:
        result = _run_here(command, text or "", env, cwd)
    assert "Traceback" not in result.stderr and "internal error" not in result.stderr, result.stderr
    return result


def _run_here(command, text, env, cwd):
    from webhook.cli import console, main

    with ExitStack() as files:
        stdin, stdout, stderr = (files.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3))
        stdin.write(text)
        stdin.seek(0)
        status = 0
        with (
            _time_limit(),
            chdir(cwd or "."),
            _variables(env),
            _stream("stdin", 0, stdin, "r"),
            _stream("stdout", 1, stdout, "w"),
            _stream("stderr", 2, stderr, "w", errors="backslashreplace"),
            _replaced(sys, "argv", command),
            _replaced(sys.modules["__main__"], "__package__", None),  # or the usage line says `python -m pytest`
            _replaced(logging.root, "handlers", []),  # a library's warning then goes to standard error
            _own_garbage(),
        ):
            try:
                console.run(main.main)
            except SystemExit as ending:
                status = ending.code or 0
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


@contextmanager
def _time_limit():
    def give_up(*_):
        raise TimedOut(f"hwadmit still ran after {_LONGEST_SECONDS} s")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_LONGEST_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def _variables(env):
    def become(wanted):
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update(wanted)

    before = dict(os.environ)
    try:
        become(env)
        yield
    finally:
        become(before)


@contextmanager
def _stream(name, descriptor, file, mode, errors="strict"):
    """Replaces the descriptor too, so that what a child or a C library writes is seen."""
    if mode == "w":
        getattr(sys, name).flush()
    before = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    try:
        with (
            open(descriptor, mode, buffering=1, encoding="utf-8", errors=errors, closefd=False) as stream,
            _replaced(sys, name, stream),
        ):
            yield
    finally:
        os.dup2(before, descriptor)
        os.close(before)


@contextmanager
def _replaced(owner, name, value):
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def _own_garbage():
    """Closes the connections that a command leaves to the end of its process, and turns the collector on again."""
    gc.disable()  # all that the command makes then stays in the youngest generation, which is quick to collect
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        try:
            yield
        finally:
            gc.collect(0)
            gc.enable()
