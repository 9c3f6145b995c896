"""Defines all settings, the same for every command."""

from typing import TYPE_CHECKING

from pydantic import create_model

from webhook.api.settings import CoreSettings
from webhook.engine.registry import REGISTRY

if TYPE_CHECKING:
    Settings = CoreSettings
else:
    _SECTIONS = [feature.settings for feature in REGISTRY.features if feature.settings]
    # pydantic lists the fields of the last base first.
    Settings = create_model("Settings", __base__=(*reversed(_SECTIONS), CoreSettings), __module__=__name__)
