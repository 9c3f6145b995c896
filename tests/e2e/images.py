"""Builds the real Dockerfile on a locally made base, and an image with no libc. Run before the network is cut off."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.harness.programs import ROOT
from webhook import __version__

HWADMIT, BUSYBOX = f"hwadmit:{__version__}", "test.local/busybox:1"
INJECTED = f"test.local/hwadmit-injected:{__version__}"
STOCK_WEBHOOK = "test.local/cpu-device-webhook:1"  # stands in for CPU-Pooler's image, which runs as root
BASE = ROOT / ".local/base"


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def make_base():
    if not (BASE / "done").exists():
        shutil.rmtree(BASE, ignore_errors=True)
        BASE.mkdir(parents=True)
        packages = "--include=python3,python3-venv,gcc,libc6-dev,ca-certificates"
        run("unshare", "--mount", "debootstrap", "--variant=minbase", packages, "bookworm", BASE / "root")
        shutil.rmtree(BASE / "root/var/cache/apt/archives")
        (BASE / "done").touch()
    # pip must trust whatever this machine trusts.
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", BASE / "root/etc/ssl/certs/")
    (BASE / "root/etc/pip.conf").write_text("[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n")


def build(scratch):
    buildah = ["buildah", "--root", scratch / "storage", "--runroot", scratch / "run"]

    def from_folder(folder, name, *config):
        container = run(*buildah, "from", "scratch")
        run(*buildah, "copy", container, folder, "/")
        run(*buildah, "config", *config, container)
        run(*buildah, "commit", "--quiet", "--rm", container, name)

    busybox = scratch / "busybox/bin"
    busybox.mkdir(parents=True)
    shutil.copy("/bin/busybox", busybox)
    for applet in set(run("/bin/busybox", "--list").split()) - {"busybox"}:
        os.symlink("busybox", busybox / applet)
    # It sleeps by default, so it is the pause image too.
    from_folder(busybox.parent, BUSYBOX, "--env", "PATH=/bin", "--entrypoint", '["/bin/sleep", "2147483647"]')
    make_base()
    from_folder(BASE / "root", "localhost/base", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin")
    options = ["--isolation", "chroot", "--pull-never", "--build-arg", "BASE_IMAGE=localhost/base"]
    run(*buildah, "bud", *options, "--tag", HWADMIT, ROOT)
    run(*buildah, "bud", *options, "--target", "injected", "--tag", INJECTED, ROOT)
    container = run(*buildah, "from", "--pull-never", HWADMIT)
    run(*buildah, "config", "--user", "0", container)
    run(*buildah, "commit", "--quiet", "--rm", container, STOCK_WEBHOOK)
    for name, file in {HWADMIT: "hwadmit", INJECTED: "injected", BUSYBOX: "busybox", STOCK_WEBHOOK: "stock"}.items():
        run(*buildah, "push", "--quiet", name, f"docker-archive:{scratch / file}.tar:{name}")
    subprocess.run(["umount", scratch / "storage/overlay"], stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    print("Building the images ...", flush=True)
    build(Path(sys.argv[1]))
