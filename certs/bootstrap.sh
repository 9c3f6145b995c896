#!/bin/sh
# `hwadmit certs bootstrap` from a fresh clone, with the same arguments. Safe to run again.
# With no arguments it writes the Secret and the caBundle to the current cluster; with --out DIR, files only.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/setup"
exec "$root/.venv/bin/hwadmit" certs bootstrap "$@"
