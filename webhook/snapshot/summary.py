"""Says in a few lines what a snapshot holds, and what could not be read."""

from collections import Counter
from collections.abc import Iterator

from webhook.cluster.reader import ABSENT
from webhook.cluster.recorded import Address
from webhook.snapshot.stored import Snapshot
from webhook.text import plural

_MOST_KINDS = 4


def lines(snapshot: Snapshot, keeps_logs: bool) -> Iterator[str]:
    header, kinds = snapshot.header, Counter(raw["kind"] for raw in snapshot.objects())
    most = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common(_MOST_KINDS))
    total = f"{plural(kinds.total(), 'object')} ({most}{', ...' * (len(kinds) > _MOST_KINDS)})"
    yield f"the snapshot holds {total} and {plural(len(header.logs), 'log')}"
    refused = (Address.of(path.partition("?")[0]) for path, why in header.refused.items() if why.status != ABSENT)
    unread = {_noun(address) for address in refused if snapshot.is_served(address) or not address.plural}
    own = {address.plural for address in map(Address.of, header.read) if address.namespace and not address.name}
    if unread & own:
        yield f"read only in the namespace {header.namespace}: {', '.join(sorted(unread & own))}"
    if unread - own:
        yield f"could not read: {', '.join(sorted(unread - own))}"
    logs = "the logs are whole" if keeps_logs else "so is what your programs wrote, unless we recognise it"
    yield f"Secrets, variables' values and arguments are left out; {logs}"
    yield "names, labels, images and configs' comments are in it, so read it before you share it"


def _noun(address: Address) -> str:
    return "/".join(filter(None, (address.plural, address.part))) or address.api_version
