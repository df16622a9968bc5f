"""Faults that take a resource away from a service."""

from loadproof.faults.injection import Injection
from loadproof.faults.resources.cpu import CpuCap
from loadproof.faults.resources.descriptors import DescriptorCap
from loadproof.faults.resources.disk import DiskCap
from loadproof.faults.resources.io import IoCap
from loadproof.faults.resources.memory import MemoryCap

INJECTIONS: dict[str, type[Injection]] = {
    "cpu": CpuCap,
    "memory": MemoryCap,
    "disk_full": DiskCap,
    "io": IoCap,
    "descriptors": DescriptorCap,
}
