"""Finds the fewest GPUs that hold a number of instances of each profile.

The search is exhaustive. It is quick because the linear relaxation bounds it and, rounded down, is tried first.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import count, islice
from math import ceil

from webhook.errors import UserError
from webhook.hardware.nvidia.mig import geometry
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.mig.profiles import Profile

Amounts = tuple[int, ...]  # one for each of the wanted profiles

_MOST_LAYOUTS = 20_000  # a model of the table has a few hundred; one from the settings could have millions


def pack(gpu: Gpu, wanted: Mapping[Profile, int]) -> list[Layout]:
    """Returns one layout for each GPU.

    Together they hold exactly what is wanted, of which each profile must fit alone.
    """
    profiles = sorted((profile for profile, amount in wanted.items() if amount > 0), reverse=True)
    if not profiles:
        return []
    left = tuple(wanted[profile] for profile in profiles)
    layouts = []
    for full in sorted(_Search(full_layouts(gpu, profiles)).fewest(left).elements(), reverse=True):
        taken = tuple(map(min, full, left))
        left = _less(left, Counter([taken]))
        layouts.append(_layout(profiles, taken))
    return layouts


def full_layouts(gpu: Gpu, profiles: Sequence[Profile]) -> list[Amounts]:
    """Lists the layouts that fit, and have no room for one more instance."""
    fitting = set(islice(_fitting(gpu, profiles, ()), _MOST_LAYOUTS + 1))
    if len(fitting) > _MOST_LAYOUTS:
        raise UserError(f"these profiles make more than {_MOST_LAYOUTS} layouts; ask for fewer kinds at once")

    def has_room(amounts: Amounts) -> bool:
        return any((*amounts[:at], amount + 1, *amounts[at + 1 :]) in fitting for at, amount in enumerate(amounts))

    return sorted(layout for layout in fitting if not has_room(layout))


def _fitting(gpu: Gpu, profiles: Sequence[Profile], chosen: Amounts) -> Iterator[Amounts]:
    if len(chosen) == len(profiles):
        yield chosen
        return
    for amount in count():
        if geometry.misfit(gpu, _layout(profiles, (*chosen, amount))):
            return
        yield from _fitting(gpu, profiles, (*chosen, amount))


def _layout(profiles: Sequence[Profile], amounts: Amounts) -> Layout:
    return tuple(sorted((profile, amount) for profile, amount in zip(profiles, amounts, strict=False) if amount))


def _less(wanted: Amounts, used: Counter[Amounts]) -> Amounts:
    return tuple(
        max(0, amount - sum(layout[at] * gpus for layout, gpus in used.items())) for at, amount in enumerate(wanted)
    )


class _Search:
    def __init__(self, layouts: list[Amounts]) -> None:
        self._layouts = layouts
        self._failed: set[tuple[Amounts, int]] = set()

    def fewest(self, wanted: Amounts) -> Counter[Amounts]:
        gpus = ceil(sum(_relaxed(self._layouts, wanted).values()))
        while (found := self._within(wanted, gpus)) is None:
            gpus += 1
        return found

    def _within(self, wanted: Amounts, gpus: int) -> Counter[Amounts] | None:
        if not any(wanted):
            return Counter()
        if (wanted, gpus) in self._failed:
            return None
        shares = _relaxed(self._layouts, wanted)
        for step in self._steps(wanted, shares) if sum(shares.values()) <= gpus else ():
            if (rest := self._within(_less(wanted, step), gpus - step.total())) is not None:
                return step + rest
        self._failed.add((wanted, gpus))
        return None

    def _steps(self, wanted: Amounts, shares: dict[Amounts, Fraction]) -> Iterator[Counter[Amounts]]:
        if rounded := +Counter({layout: int(share) for layout, share in shares.items()}):
            yield rounded
        # Some GPU has to hold the first profile, so these steps leave out no solution.
        first = next(at for at, amount in enumerate(wanted) if amount)
        containing = (layout for layout in self._layouts if layout[first])
        yield from (
            Counter([layout]) for layout in sorted(containing, key=lambda layout: -shares.get(layout, Fraction()))
        )


def _relaxed(layouts: list[Amounts], wanted: Amounts) -> dict[Amounts, Fraction]:
    """Counts the GPUs of each layout, if there could be fractions of one.

    This is the simplex method on the dual, which prices the profiles so that no layout is worth more than one GPU.
    Variables are numbered, profiles before layouts, for Bland's rule against cycling.
    """
    width = len(wanted)
    rows = [[*map(Fraction, layout), Fraction(1)] for layout in layouts]
    costs = [*(Fraction(-amount) for amount in wanted), Fraction()]
    of_column, of_row = list(range(width)), list(range(width, width + len(rows)))
    while gains := [at for at in range(width) if costs[at] < 0]:
        column = min(gains, key=of_column.__getitem__)
        *_, leaving = min((row[-1] / row[column], of_row[at], at) for at, row in enumerate(rows) if row[column] > 0)
        pivot = rows[leaving]
        scale, pivot[column] = pivot[column], Fraction(1)
        pivot[:] = [value / scale for value in pivot]
        for row in (*rows, costs):
            if row is not pivot and (factor := row[column]):
                row[column] = Fraction()
                row[:] = [value - factor * other for value, other in zip(row, pivot, strict=True)]
        of_column[column], of_row[leaving] = of_row[leaving], of_column[column]
    return {layouts[number - width]: costs[at] for at, number in enumerate(of_column) if number >= width}
