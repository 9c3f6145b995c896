"""Groups the nodes that are alike in what a pod can ask about, so that neither an event nor a review walks all."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rpds import HashTrieMap, HashTrieSet

from webhook.model.nodes import HOSTNAME, NodeInfo
from webhook.model.selectors import NAME, Requirement

_MOST_VALUES = 16  # a label with more, such as a timestamp or a rack, would leave few nodes alike
_EXACT_BITS = 9  # machines of one type differ by some KiB of memory


class NodeGroup(NamedTuple):
    node: NodeInfo  # the member that stands for all
    names: Collection[str]  # in no order


class _Group(NamedTuple):
    node: NodeInfo
    names: "HashTrieSet[str]"
    rank: int  # these maps keep no order


def _any(names: Iterable[str]) -> str:
    return next(iter(names))


@dataclass(frozen=True, slots=True, eq=False)
class NodeGroups:
    """All known nodes. A change makes a new one, which shares the rest with the old."""

    shared_labels: frozenset[str] = frozenset()  # a group's members agree on these, however many values there are
    _own_labels: frozenset[str] = frozenset([HOSTNAME])  # they all have these or all lack them, with any values
    _nodes: "HashTrieMap[str, NodeInfo]" = field(default_factory=HashTrieMap)
    _groups: "HashTrieMap[Hashable, _Group]" = field(default_factory=HashTrieMap)
    # Most have one node, whose name in a set would take ten times the memory.
    _by_own_label: "HashTrieMap[str, tuple[str, ...]]" = field(default_factory=HashTrieMap)
    _made: int = 0

    def __iter__(self) -> Iterator[NodeGroup]:
        """Yields the groups in the order that they first came."""
        return (NodeGroup(group.node, group.names) for group in self._ordered())

    def __bool__(self) -> bool:
        return len(self._nodes) > 0

    def members(self, group: NodeGroup) -> Iterator[NodeInfo]:
        return map(self._nodes.__getitem__, group.names)

    def changed(self, put: Iterable[NodeInfo], removed: Iterable[NodeInfo] = ()) -> "NodeGroups":
        groups = self
        for node in removed:
            groups = groups._without(node.name)
        for node in put:
            groups = groups._with(node)
        return groups

    def split(self, requirements: Iterable[Requirement], amounts: Mapping[str, int]) -> Iterator[NodeGroup]:
        """Yields groups whose members all give one answer about these requirements and amounts."""
        singled = sorted(self._singled_out(requirements))
        rest = self
        for name in singled:
            rest = rest._without(name, successor=max)  # the same on each run, since a finding may name it
            yield NodeGroup(self._nodes[name], (name,))
        for group in rest:
            close = {name: amounts[name] for name, has in group.node.native if _is_close(has, amounts.get(name))}
            yield from rest._by_sufficiency(group, close) if close else (group,)

    def _singled_out(self, requirements: Iterable[Requirement]) -> set[str]:
        names: set[str] = set()
        for requirement in requirements:
            if requirement.key == NAME:
                names.update(name for name in requirement.values if name in self._nodes)
            elif requirement.key in self._own_labels and requirement.operator in ("Gt", "Lt"):
                return set(self._nodes)
            elif requirement.key in self._own_labels:
                for value in requirement.values:
                    names.update(self._by_own_label.get(f"{requirement.key}={value}") or ())
        return names

    def _by_sufficiency(self, group: NodeGroup, amounts: Mapping[str, int]) -> Iterator[NodeGroup]:
        parts: dict[tuple[bool, ...], list[str]] = defaultdict(list)
        for node in self.members(group):
            has = dict(node.native)
            parts[tuple(has[name] >= amount for name, amount in amounts.items())].append(node.name)
        return (NodeGroup(self._nodes[min(names)], names) for _, names in sorted(parts.items()))

    def _ordered(self) -> list[_Group]:
        return sorted(self._groups.values(), key=lambda group: group.rank)

    def _likeness(self, node: NodeInfo) -> tuple[Hashable, list[str]]:
        """Gives what the node shares with its group, and the labels whose values are its own."""
        alike, own = [], []
        for label in node.labels:
            key = label.partition("=")[0]
            if key in self._own_labels:
                own.append(label)
            alike.append(key if key in self._own_labels else label)
        sizes = frozenset((name, _rounded(amount)) for name, amount in node.native)
        state = node.taints or (), node.is_cordoned, node.is_autoscaled, node.open_labels, node.unsettled_labels
        return (frozenset(alike), sizes, node.offers, node.cpus, node.platform, state), own

    def _without(self, name: str, successor: Callable[[Iterable[str]], str] = _any) -> "NodeGroups":
        node = self._nodes.get(name)
        if node is None:
            return self
        likeness, own = self._likeness(node)
        group, by_label = self._groups[likeness], self._by_own_label
        for label in own:
            others = tuple(other for other in by_label[label] if other != name)
            by_label = by_label.insert(label, others) if others else by_label.discard(label)
        names = group.names.discard(name)
        if len(names):
            standing = self._nodes[successor(names)] if group.node.name == name else group.node
            groups = self._groups.insert(likeness, _Group(standing, names, group.rank))
        else:
            groups = self._groups.discard(likeness)
        return replace(self, _nodes=self._nodes.discard(name), _groups=groups, _by_own_label=by_label)

    def _with(self, node: NodeInfo) -> "NodeGroups":
        rest = self._without(node.name)
        likeness, own = rest._likeness(node)
        by_label = rest._by_own_label
        for label in own:
            by_label = by_label.insert(label, (*(by_label.get(label) or ()), node.name))
        joined = rest._groups.get(likeness)
        group = joined or _Group(node, HashTrieSet(), rest._made)
        grown = replace(
            rest,
            _nodes=rest._nodes.insert(node.name, node),
            _groups=rest._groups.insert(likeness, group._replace(names=group.names.insert(node.name))),
            _by_own_label=by_label,
            _made=rest._made + 1,
        )
        count = len(grown._groups)
        has_doubled = not joined and count > _MOST_VALUES and count.bit_count() == 1
        return grown._regrouped() if has_doubled else grown

    def _regrouped(self) -> "NodeGroups":
        """Makes each label with too many values the nodes' own. That happens once for a label, and not for a node."""
        values: dict[str, set[str]] = defaultdict(set)
        for group in self._groups.values():
            for key, value in group.node.labels_under("").items():
                values[key].add(value)
        varied = {key for key, seen in values.items() if len(seen) > _MOST_VALUES} - self.shared_labels
        if varied <= self._own_labels:
            return self
        nodes = (self._nodes[name] for group in self._ordered() for name in sorted(group.names))
        return NodeGroups(self.shared_labels, self._own_labels | varied).changed(nodes)


def _rounded(amount: int) -> int:
    dropped = max(0, amount.bit_length() - _EXACT_BITS)
    return amount >> dropped << dropped


def _is_close(has: int, asked: int | None) -> bool:
    """Says whether another member of the group may have enough where this one has not, or the reverse."""
    return asked is not None and _rounded(asked) == _rounded(has) and asked != _rounded(has)
