"""MIG configs with one entry, for tests to vary."""


def entry(devices="all", enabled="true", layout="{1g.5gb: 1}", more=""):
    return (
        f"version: v1\nmig-configs:\n  a:\n    - devices: {devices}\n      mig-enabled: {enabled}\n"
        + (f"      mig-devices: {layout}\n" if layout else "")
        + (f"      {more}\n" if more else "")
    )
