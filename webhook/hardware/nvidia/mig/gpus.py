"""Reads the GPU models that we know: the packaged table, and those added in settings."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from webhook.api.context import Context
from webhook.fields import Json
from webhook.hardware.nvidia.mig import profiles
from webhook.hardware.nvidia.mig.settings import GpuModel, MigSettings

NVIDIA_VENDOR = 0x10DE


class Shape(NamedTuple):
    compute: int
    memory: int
    most: int


@dataclass(frozen=True, eq=False)
class Gpu:
    name: str
    device_ids: frozenset[int]
    products: tuple[str, ...]
    compute_slices: int
    memory_slices: int
    shapes: dict[str, Shape]
    verified: bool  # if not, its profile names are deduced, and nothing is denied on its word alone


class GpuCatalog:
    def __init__(self, added: tuple[GpuModel, ...]) -> None:
        table = msgspec.json.decode(Path(__file__).with_name("gpus.json").read_bytes())
        self.gpus = [*map(_from_settings, added), *map(_from_table, table["models"])]
        self.by_id: dict[int, list[Gpu]] = defaultdict(list)
        self.by_product: dict[str, list[Gpu]] = defaultdict(list)
        self.by_profile: dict[str, list[Gpu]] = defaultdict(list)
        for gpu in self.gpus:
            for device_id in gpu.device_ids:
                self.by_id[device_id].append(gpu)
            for product in gpu.products:
                self.by_product[product].append(gpu)
            for name in gpu.shapes:
                self.by_profile[name].append(gpu)
        untabled = table["mig_capable_without_table"]
        self.untabled_profiles = {name for gpu in untabled for name in gpu.get("profile_names", ())}
        known = filter(None, map(profiles.parse, [*self.by_profile, *self.untabled_profiles]))
        self.resources = dict.fromkeys(profile.resource for profile in known)

    def of_product(self, label: str) -> list[Gpu]:
        """Lists the models that a product label names. GFD appends what it did to the card to the card's name."""
        return self.by_product.get(label.removesuffix("-SHARED").split("-MIG-")[0], [])


@lru_cache(maxsize=4)
def _catalog(added: tuple[GpuModel, ...]) -> GpuCatalog:
    return GpuCatalog(added)


def catalog(context: Context) -> GpuCatalog:
    return _catalog(MigSettings.of(context).gpu_models)


def _from_table(model: Json) -> Gpu:
    return Gpu(
        model["id"],
        frozenset(int(device_id, 16) for device_id in model["device_ids"]),
        tuple(model["gfd_products"]),
        model["compute_slices"],
        model["memory_slices"],
        {p["name"]: Shape(p["compute_slices"], p["memory_slices"], p["max_count"]) for p in model["profiles"]},
        model["profiles_verified"],
    )


def _from_settings(model: GpuModel) -> Gpu:
    shapes = {
        profile.name: Shape(
            int(profile.name.split("g")[0]), profile.memory_slices, profile.max_count or model.memory_slices
        )
        for profile in model.profiles
    }
    ids = frozenset(int(device_id, 16) for device_id in model.device_ids)
    return Gpu(model.name, ids, model.products, model.compute_slices, model.memory_slices, shapes, verified=True)
