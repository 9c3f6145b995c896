"""Values of the wrong type, and the places in an object to put them."""

ODD = [None, "", "x", 0, -1, 1.5, True, [], [None], [[]], ["x"], [{}], {}, {"a": None}, {"name": []}, 10**30]


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)
