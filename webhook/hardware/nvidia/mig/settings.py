"""Defines GPU models that the admin adds."""

from typing import Annotated

from pydantic import Field

from webhook.api.settings import FeatureSettings, Section


class GpuProfile(Section):
    name: str = Field(pattern=r"^[1-9][0-9]?g\.[0-9]{1,4}gb([+-][a-z.]+)?$")
    memory_slices: int = Field(gt=0, le=16)
    max_count: int | None = Field(None, gt=0)


class GpuModel(Section):
    name: str
    device_ids: tuple[Annotated[str, Field(pattern=r"^0[xX][0-9a-fA-F]{8}$")], ...] = ()
    products: tuple[str, ...] = ()
    compute_slices: int = Field(gt=0, le=16)
    memory_slices: int = Field(gt=0, le=16)
    profiles: tuple[GpuProfile, ...] = Field(min_length=1)


class MigSettings(FeatureSettings):
    gpu_models: tuple[GpuModel, ...] = Field(
        (), description="Add GPU models or correct known ones, as mig.md describes."
    )
