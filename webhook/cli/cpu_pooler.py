"""Defines `cpu-device-webhook`: the server, under the name, flags and defaults of CPU-Pooler's webhook."""

import os
from pathlib import Path

from webhook.cli import console
from webhook.sources import config

_CERTIFICATES = "/etc/webhook/certs"
_DEFAULTS = {
    "namespace": "kube-system",
    "process_starter_path": "/opt/bin/process-starter",
    "gpu": {"mutate": False},
    "cpu": {"pool_folder": "/etc/cpu-pooler"},
    "server": {
        "host": "0.0.0.0",
        "port": 443,
        "tls_cert_file": f"{_CERTIFICATES}/cert.pem",
        "tls_private_key_file": f"{_CERTIFICATES}/key.pem",
        "cluster": "never",  # the stock Deployment has no rights to watch anything
    },
}
_FLAGS = ("tls-cert-file", "tls-private-key-file", "process-starter-path", "cfs-quotas")
_GLOG_FLAGS = ("v", "stderrthreshold", "vmodule", "log_dir", "log_backtrace_at")
_GLOG_SWITCHES = ("logtostderr", "alsologtostderr")


def takes(arguments: list[str]) -> bool:
    first = arguments[0] if arguments else ""
    return first.startswith("-") and first.lstrip("-").partition("=")[0] in (*_FLAGS, *_GLOG_FLAGS, *_GLOG_SWITCHES)


def serve() -> None:
    import argparse

    from webhook.server import run

    parser = argparse.ArgumentParser(description="hwadmit in place of CPU-Pooler's webhook.", allow_abbrev=False)
    for name in _FLAGS:
        parser.add_argument(f"--{name}", f"-{name}")
    for name in (*_GLOG_FLAGS, *_GLOG_SWITCHES):
        parser.add_argument(f"--{name}", f"-{name}", nargs="?" if name in _GLOG_SWITCHES else None, help="ignored")
    given = parser.parse_args()
    quotas = given.cfs_quotas
    flags = {
        "process_starter_path": given.process_starter_path,
        "cpu": {"cfs_quotas": quotas if quotas in (None, "all") else "shared"},  # upstream reads any other word so
        "server": {"tls_cert_file": given.tls_cert_file, "tls_private_key_file": given.tls_private_key_file},
    }
    file = os.environ.get(config.CONFIG_VARIABLE)
    run.serve(config.load(Path(file) if file else None, flags, _DEFAULTS))


def main() -> None:
    console.run(serve)
