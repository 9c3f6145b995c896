"""Files that are past one of the limits on input, each with the words of its refusal."""

from tools.harness import manifests as m

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
PAST_A_LIMIT = {
    "size": (lambda: "#" * (16 * 2**20 + 1), "size limit of 16 MiB"),
    "flow depth": (lambda: "[" * 100_000, "nesting limit of 100"),
    "block depth": (lambda: "- " * 100_000, "nesting limit of 100"),
    "json depth": (lambda: '{"a":' * 5000 + "1" + "}" * 5000, "nesting limit of 100"),
    "alias depth": (
        lambda: "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(900)),
        "nesting limit",
    ),
    "aliases": (lambda: LAUGHS, "1,000,000 expanded YAML nodes"),
    "embedded aliases": (lambda: m.text(m.mig_config_map(m.MIG + LAUGHS)), "1,000,000 expanded YAML nodes"),
    "long alias": (lambda: f"a: &a {'x' * 100_000}\nb: [{'*a,' * 100_000}]", "size limit of 16 MiB"),
    "nodes": (lambda: "[" + "1," * 8_000_000 + "]", "1,000,000 expanded YAML nodes"),
    "cpu range": (lambda: m.POOLS.replace("4-7", "0-99999999999"), "limit of 65535"),
}
