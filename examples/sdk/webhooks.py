"""A kind in two versions, with defaulting, validating and conversion webhooks."""

from truing.kinds import ObjectMeta, evolve, kind, model
from truing.reconcile import Admission, Conversion, Defaulting, Denied, Operator, Validating, Version


@model()
class DiskSpec:
    gigabytes: int
    owner: str | None = None


@kind("example.com", "v1", "disks")
class Disk:
    metadata: ObjectMeta
    spec: DiskSpec


@model()
class DiskSpecV2:
    megabytes: int
    owner: str | None = None


@kind("example.com", "v2", "disks", name="Disk")
class DiskV2:
    metadata: ObjectMeta
    spec: DiskSpecV2


def name_owner(disk: Disk, request: Admission[Disk]) -> Disk:
    return evolve(disk, spec=evolve(disk.spec, owner=disk.spec.owner or request.user))


def never_shrink(disk: Disk, request: Admission[Disk]) -> None:
    if request.old and disk.spec.gigabytes < request.old.spec.gigabytes:
        raise Denied({"spec.gigabytes": "a disk cannot shrink"})


def to_v1(disk: DiskV2) -> Disk:
    return Disk(metadata=disk.metadata, spec=DiskSpec(gigabytes=-(-disk.spec.megabytes // 1000), owner=disk.spec.owner))


def to_v2(disk: Disk) -> DiskV2:
    return DiskV2(metadata=disk.metadata, spec=DiskSpecV2(megabytes=disk.spec.gigabytes * 1000, owner=disk.spec.owner))


versions = Conversion(Disk, Version(DiskV2, to_stored=to_v1, from_stored=to_v2))
operator = Operator(name="disks", webhooks=[Defaulting(Disk, name_owner), Validating(Disk, never_shrink), versions])
