"""Defines the settings for accelerators that the admin adds."""

from typing import Annotated

from pydantic import Field

from webhook.api.settings import FeatureSettings, Section

# Strict, since the chart writes it into a pattern.
_Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]*/(?:[A-Za-z0-9][A-Za-z0-9_.-]*\*?|\*)$")]


class Accelerators(Section):
    resources: tuple[_Name, ...] = Field(
        (), description="Check the amounts, names and offers of these resources too. A final `*` stands for any ending."
    )


class AcceleratorSettings(FeatureSettings):
    accelerators: Accelerators = Accelerators.model_construct()
