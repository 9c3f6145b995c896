"""Finds the DeviceClass that a request names."""

from webhook.api.context import Context
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.claims import DEVICE_CLASS, DeviceClass, DeviceFilter, Option


def find(name: str, context: Context) -> DeviceClass | None:
    return context.table(DEVICE_CLASS).get(name) or nvidia.CLASSES.get(name)


def filter_of(option: Option, context: Context) -> DeviceFilter:
    found = find(option.class_name, context)
    return found.device_filter.narrowed_by(option.device_filter) if found else option.device_filter


def extended_resources(context: Context) -> set[str]:
    return {device_class.extended_resource for device_class in context.table(DEVICE_CLASS).values()} - {""}


def drivers(context: Context) -> set[str]:
    """Names the driver of each known class, which is empty for one that is not limited to a driver."""
    return {device_class.device_filter.driver for device_class in context.table(DEVICE_CLASS).values()}
