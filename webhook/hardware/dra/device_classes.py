"""Finds the DeviceClass that a request names."""

from webhook.api.context import Context
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.claims import DEVICE_CLASS, Aim, DeviceClass, Option


def find(name: str, context: Context) -> DeviceClass | None:
    return context.table(DEVICE_CLASS).get(name) or nvidia.CLASSES.get(name)


def aim_of(option: Option, context: Context) -> Aim:
    found = find(option.class_name, context)
    return found.aim.narrowed_by(option.aim) if found else option.aim


def extended_resources(context: Context) -> set[str]:
    return {each.extended_resource for each in context.table(DEVICE_CLASS).values()} - {""}
