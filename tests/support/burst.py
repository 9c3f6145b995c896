"""Many valid writes at once, through a real API server."""

import asyncio
import json
import ssl
from collections import Counter

import aiohttp

from tools.harness import manifests as m
from tools.harness.install import collection


def training_pod(namespace=None):
    """As a framework's controller writes one. It has too many values to be judged on the event loop."""
    env = [{"name": f"SETTING_{n}", "value": str(n)} for n in range(100)]
    env.append({"name": "WORKER_HOSTS", "value": ",".join(f"worker-{n}:2222" for n in range(3000))})
    mounts = [{"name": f"data-{n}", "mountPath": f"/data/{n}"} for n in range(10)]
    volumes = [{"name": f"data-{n}", "persistentVolumeClaim": {"claimName": f"shard-{n}"}} for n in range(10)]
    trainer = m.container({m.GPU: 8, "cpu": 64, "memory": "512Gi"}, env=env, volumeMounts=mounts)
    return m.pod(trainer, m.container({"cpu": 1}, "logs"), namespace=namespace, volumes=volumes)


def create(api, raw, count, at_once, outcome=lambda created: "created", dry_run=False):
    """Counts the copies of `raw` by `outcome`, and those that were refused by their message."""
    body = json.dumps(raw | {"metadata": raw["metadata"] | {"name": "", "generateName": "burst-"}}).encode()
    trust = ssl.create_default_context(cafile=api.ca_file)
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    url = api.url + collection(raw) + "?dryRun=All" * dry_run
    headers = {"Authorization": api.http.headers["Authorization"], "Content-Type": "application/json"}

    async def one(session):
        async with session.post(url, data=body) as response:
            answer = await response.json()
            return outcome(answer) if response.ok else answer["message"]

    async def all_of_them():
        connector = aiohttp.TCPConnector(limit=at_once, ssl=trust)
        async with aiohttp.ClientSession(
            connector=connector, headers=headers, timeout=aiohttp.ClientTimeout(900)
        ) as session:
            return Counter(await asyncio.gather(*(one(session) for _ in range(count))))

    return asyncio.run(all_of_them())
