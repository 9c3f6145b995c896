"""Names CPU-Pooler's resources and annotation."""

from fractions import Fraction

from webhook.api.names import ResourceFamily

POOL_DOMAIN = "nokia.k8s.io/"
SHARED_PREFIX = f"{POOL_DOMAIN}shared"
POOL_PREFIXES = (f"{POOL_DOMAIN}exclusive", SHARED_PREFIX)
CPUS_ANNOTATION = f"{POOL_DOMAIN}cpus"


def _fraction_help(name: str, amount: Fraction) -> str | None:
    if name.startswith(SHARED_PREFIX):
        return f"a shared pool counts thousandths of a CPU: write `{round(amount * 1000)}`"
    return None


POOLS = ResourceFamily(prefixes=POOL_PREFIXES, misspellings=("nokia",), fraction_help=_fraction_help)
