"""Runs kustomize and helm, several at a time, on copies that hold nothing to fetch or to run."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from webhook import limits
from webhook.load.items import ObjectSet
from webhook.text import shorten

_LONGEST_SECONDS = 120


class NotRendered(Exception):
    """The text says why."""


OFF = NotRendered("rendering is off")


@dataclass
class Job:
    command: list[str]  # it runs in the folder that holds the files
    files: Mapping[str, bytes]  # by relative path


@dataclass
class Plan:
    """A kustomization or a chart that mentions hardware."""

    noun: str
    root: str
    files: set[str]
    job: Job | NotRendered
    # The last argument says whether to read the pods that name no hardware too.
    rendered: Callable[[str, bool], ObjectSet]
    unrendered: Callable[[bool], ObjectSet]
    left_out: str = ""  # what even rendering does not show


def run_all(
    plans: list[Plan], progress: Callable[[Sequence[Any], str], Iterable[Any]]
) -> Iterator[tuple[Plan, Callable[[bool], ObjectSet], str]]:
    """A way to each plan's objects, and what kept us from seeing all of them."""
    if not plans:
        return
    from concurrent.futures import ThreadPoolExecutor

    def attempt(plan: Plan) -> str | NotRendered:
        try:
            return _output(plan.job) if isinstance(plan.job, Job) else plan.job
        except NotRendered as obstacle:
            return obstacle

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for plan, output in zip(progress(plans, "rendering"), pool.map(attempt, plans), strict=True):
            if isinstance(output, str):
                yield plan, partial(plan.rendered, output), plan.left_out
            else:
                yield plan, plan.unrendered, f"not rendered, as {output}"


def _output(job: Job) -> str:
    program = os.path.basename(job.command[0])
    # No cluster to ask, and no plugin to find.
    environment = os.environ | {
        "KUBECONFIG": os.devnull,
        "HELM_PLUGINS": os.devnull,
        "KUSTOMIZE_PLUGIN_HOME": os.devnull,
    }
    try:
        with tempfile.TemporaryDirectory(prefix="hwadmit-") as folder:
            for name, data in job.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            result = subprocess.run(
                job.command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_LONGEST_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise NotRendered(f"{program} took over {_LONGEST_SECONDS} s") from None
    except OSError as failure:
        raise NotRendered(f"{program} could not run: {failure.strerror}") from None
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").replace(folder, "").split())
        cause = re.split(r"(?i)\berror: ", said, maxsplit=1)[-1].partition(" Use --debug")[0]
        raise NotRendered(f"{program} failed: {shorten(cause, 300)}")
    if len(result.stdout) > 8 * limits.MAX_BYTES:
        raise NotRendered(f"what {program} makes of it is too large")
    return result.stdout.decode(errors="replace")
