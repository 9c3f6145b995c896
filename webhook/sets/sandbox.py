"""Runs a renderer on a stranger's files, with none of our environment, bounded memory and output, and no network.

This file is also the script that confines its own process and then becomes the renderer, so it imports nothing of ours.
"""

import os
import sys
from collections.abc import Mapping

TYPE_CHECKING = False  # importing `typing` would slow the start of every renderer
if TYPE_CHECKING:
    from subprocess import CompletedProcess

LONGEST_SECONDS = 120
MOST_MEMORY = 2**30
MOST_OUTPUT = 64 * 2**20
_MOST_COMPLAINT = 2**20
# From Linux's audit.h, unistd.h, prctl.h, filter.h and seccomp.h.
_SOCKET_CALLS = {0xC000003E: 41, 0xC00000B7: 198}  # on x86-64 and arm64
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL_NUMBER, _ARCHITECTURE = 0, 4
_ALLOW, _PERMISSION_DENIED = 0x7FFF0000, 0x00050000 | 13


def run(command: list[str], files: Mapping[str, bytes], seconds: int | None = None) -> "CompletedProcess[bytes]":
    """Runs the command in a new folder that holds only these files. Output is cut off at its bound."""
    import subprocess
    import tempfile
    from pathlib import Path

    is_posix = os.name == "posix"
    with (
        tempfile.TemporaryDirectory(prefix="hwadmit-") as folder,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as complaint,
    ):
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        status = subprocess.run(
            [sys.executable, "-I", "-S", __file__, *command] if is_posix else command,
            cwd=folder,
            env=None if is_posix else _environment(folder),  # Python itself may need LD_LIBRARY_PATH
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=complaint,
            timeout=seconds or LONGEST_SECONDS,
        ).returncode
        output.seek(0)
        complaint.seek(0)
        said = complaint.read(_MOST_COMPLAINT).replace(os.fsencode(folder + os.sep), b"")
        return subprocess.CompletedProcess(command, status, output.read(MOST_OUTPUT), said)


def _environment(folder: str) -> dict[str, str]:
    return {
        # It does not exist. Without one, the programs would look for settings and plugins among the given files.
        "HOME": os.path.join(folder, "no-home"),
        # Go then collects garbage before it meets the bound, and starts few threads, whose stacks count too.
        "GOMEMLIMIT": str(MOST_MEMORY * 3 // 4),
        "GOMAXPROCS": "2",
    }


def _become(command: list[str]) -> None:
    import resource

    bounds = {resource.RLIMIT_DATA: MOST_MEMORY, resource.RLIMIT_FSIZE: MOST_OUTPUT, resource.RLIMIT_CORE: 0}
    for kind, bound in bounds.items():
        present, hard = resource.getrlimit(kind)
        if sys.platform == "linux" or kind != resource.RLIMIT_DATA:  # no other system counts Go's memory against it
            resource.setrlimit(kind, (bound if present == resource.RLIM_INFINITY else min(bound, present), hard))
    if sys.platform == "linux":
        _forbid_sockets()
    try:
        os.execve(command[0], command, _environment(os.getcwd()))
    except OSError as failure:
        sys.exit(failure.strerror)


def _forbid_sockets() -> None:
    """Installs a seccomp filter, if the kernel takes it. Unlike a network namespace, that works in a container too."""
    import ctypes
    import struct

    steps = []  # each is an operation, how far to jump if it holds and if not, and its operand
    for architecture, socket in _SOCKET_CALLS.items():
        steps += [(_LOAD, 0, 0, _ARCHITECTURE), (_JUMP_IF_EQUAL, 0, 3, architecture)]
        steps += [(_LOAD, 0, 0, _CALL_NUMBER), (_JUMP_IF_EQUAL, 0, 1, socket), (_RETURN, 0, 0, _PERMISSION_DENIED)]
    steps.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program), 0, 0)


if __name__ == "__main__":
    _become(sys.argv[1:])
