"""Keeps the configs that nodes select today in their ConfigMap until no node selects them."""

from webhook.api.builtin import CONFIG_MAP
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.engine.objects import KubeObject
from webhook.fields import mapping_at
from webhook.hardware.nvidia.gpu_labels import sorts
from webhook.hardware.nvidia.mig import selected
from webhook.hardware.nvidia.mig.grammar import KEY
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.sharing import selected as selected_sharing
from webhook.plan.edits import Edit
from webhook.yamlkit import writing, yamltree


def is_in_use(subject: KubeObject, context: Context) -> bool:
    return any(
        (used.namespace, used.name) == (subject.namespace, subject.name) for used in filter(None, _in_use(context))
    )


def interim(edit: Edit, before: Context) -> Edit:
    """Gives the edit to write first. Another tool writes its ConfigMap as it is."""
    if edit.subject.kind is not CONFIG_MAP or edit.owner:
        return edit
    new = edit.result.view
    kept = _dropped_sharing_configs(new, before)
    if (text := _with_dropped_layouts(new, before)) is not None:
        kept[KEY] = text
    if not kept:
        return edit
    subject = KubeObject(
        edit.subject.raw | {"data": mapping_at(edit.subject.raw, "data") | kept}, edit.subject.namespace
    )
    return edit._replace(
        manifest=edit.manifest._replace(subject=subject), new=edit.new | {"data": {**new.data, **kept}}
    )


def _dropped_sharing_configs(new: ConfigMap, before: Context) -> dict[str, str]:
    (_, old), policy = _in_use(before), policy_of(before)
    if not (old and policy and old.name == new.name):
        return {}
    keys = {policy.sharing_default, *(labels.sharing_config for labels in sorts(before))}
    return {key: text for key, text in old.data.items() if key in keys and key not in new.data}


def _with_dropped_layouts(new: ConfigMap, before: Context) -> str | None:
    old, _ = _in_use(before)
    if not (old and old.name == new.name and _is_readable(old) and _is_readable(new)):
        return None
    had, has = (yamltree.plain(yamltree.compose(side.data[KEY]).root) for side in (old, new))
    new_configs = mapping_at(has, "mig-configs")
    names = {labels.mig_config for labels in sorts(before)} - new_configs.keys()
    dropped = {name: entries for name, entries in mapping_at(had, "mig-configs").items() if name in names}
    return writing.dump(has | {"mig-configs": new_configs | dropped}) if dropped else None


def _is_readable(layouts: ConfigMap) -> bool:
    config = selected.config_of(layouts)
    return bool(config and config.model and not config.refused)


def _in_use(context: Context) -> tuple[ConfigMap | None, ConfigMap | None]:
    policy = policy_of(context)
    sharing = selected_sharing.config_map_of(policy, context) if policy else None
    return selected.config_map_of(policy, context), sharing
