"""How `check --fix` fares with several slips at once."""

import random
from collections import Counter

from tools.harness.judging import CASES
from tools.harness.shifts import after_fix, shifts

SAMPLES = 150  # for each file and number of slips


def several(_folder):
    chance = random.Random(100)
    texts = [path.read_text() for path in sorted(CASES.glob("slips/*.yaml"))]
    for count in (1, 2, 3):
        results = Counter()
        for text in texts:
            choices = list(shifts(text))
            results.update(after_fix(text, chance.sample(choices, count)) for _ in range(SAMPLES))
        figure = ", ".join(f"{results[each]:,} {each}" for each in ("right", "untouched", "wrong"))
        yield f"`--fix` of {count} shifted lines or blocks", figure
