# Generated from plugin.proto by `python -m truing.plugins.v1.generate`. Do not edit.
# ruff: noqa
# fmt: off
# mypy: disable-error-code="type-arg"
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATE_UNSPECIFIED: _ClassVar[State]
    STATE_HEALTHY: _ClassVar[State]
    STATE_PENDING: _ClassVar[State]
    STATE_ERROR: _ClassVar[State]
STATE_UNSPECIFIED: State
STATE_HEALTHY: State
STATE_PENDING: State
STATE_ERROR: State

class HandshakeRequest(_message.Message):
    __slots__ = ("protocol_versions",)
    PROTOCOL_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    protocol_versions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, protocol_versions: _Optional[_Iterable[int]] = ...) -> None: ...

class HandshakeReply(_message.Message):
    __slots__ = ("protocol_version",)
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    protocol_version: int
    def __init__(self, protocol_version: _Optional[int] = ...) -> None: ...

class InitializeRequest(_message.Message):
    __slots__ = ("config", "tag")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    config: bytes
    tag: str
    def __init__(self, config: _Optional[bytes] = ..., tag: _Optional[str] = ...) -> None: ...

class InitializeReply(_message.Message):
    __slots__ = ("watches_status", "template_values")
    WATCHES_STATUS_FIELD_NUMBER: _ClassVar[int]
    TEMPLATE_VALUES_FIELD_NUMBER: _ClassVar[int]
    watches_status: bool
    template_values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, watches_status: _Optional[bool] = ..., template_values: _Optional[_Iterable[str]] = ...) -> None: ...

class Kind(_message.Message):
    __slots__ = ("api_version", "kind")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ...) -> None: ...

class Reference(_message.Message):
    __slots__ = ("kind", "name", "namespace")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    name: str
    namespace: str
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., name: _Optional[str] = ..., namespace: _Optional[str] = ...) -> None: ...

class RunRequest(_message.Message):
    __slots__ = ("run", "object", "config", "derived", "dry_run")
    RUN_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    DERIVED_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    object: bytes
    config: bytes
    derived: _containers.RepeatedScalarFieldContainer[bytes]
    dry_run: bool
    def __init__(self, run: _Optional[str] = ..., object: _Optional[bytes] = ..., config: _Optional[bytes] = ..., derived: _Optional[_Iterable[bytes]] = ..., dry_run: _Optional[bool] = ...) -> None: ...

class RunReply(_message.Message):
    __slots__ = ("set", "delete")
    SET_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    set: _containers.RepeatedScalarFieldContainer[bytes]
    delete: _containers.RepeatedCompositeFieldContainer[Reference]
    def __init__(self, set: _Optional[_Iterable[bytes]] = ..., delete: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("run", "reference")
    RUN_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    run: str
    reference: Reference
    def __init__(self, run: _Optional[str] = ..., reference: _Optional[_Union[Reference, _Mapping]] = ...) -> None: ...

class GetReply(_message.Message):
    __slots__ = ("object",)
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    object: bytes
    def __init__(self, object: _Optional[bytes] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("run", "kind", "namespace", "labels", "owned")
    RUN_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    OWNED_FIELD_NUMBER: _ClassVar[int]
    run: str
    kind: Kind
    namespace: str
    labels: str
    owned: bool
    def __init__(self, run: _Optional[str] = ..., kind: _Optional[_Union[Kind, _Mapping]] = ..., namespace: _Optional[str] = ..., labels: _Optional[str] = ..., owned: _Optional[bool] = ...) -> None: ...

class ListReply(_message.Message):
    __slots__ = ("objects",)
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    objects: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, objects: _Optional[_Iterable[bytes]] = ...) -> None: ...

class RenderRequest(_message.Message):
    __slots__ = ("run", "values")
    RUN_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    run: str
    values: bytes
    def __init__(self, run: _Optional[str] = ..., values: _Optional[bytes] = ...) -> None: ...

class RenderReply(_message.Message):
    __slots__ = ("config",)
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: bytes
    def __init__(self, config: _Optional[bytes] = ...) -> None: ...

class Callback(_message.Message):
    __slots__ = ("name", "argument")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    name: str
    argument: bytes
    def __init__(self, name: _Optional[str] = ..., argument: _Optional[bytes] = ...) -> None: ...

class WatchStatusRequest(_message.Message):
    __slots__ = ("owner", "config")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    owner: bytes
    config: bytes
    def __init__(self, owner: _Optional[bytes] = ..., config: _Optional[bytes] = ...) -> None: ...

class WatchStatusReply(_message.Message):
    __slots__ = ("primaries",)
    PRIMARIES_FIELD_NUMBER: _ClassVar[int]
    primaries: _containers.RepeatedCompositeFieldContainer[Primary]
    def __init__(self, primaries: _Optional[_Iterable[_Union[Primary, _Mapping]]] = ...) -> None: ...

class Primary(_message.Message):
    __slots__ = ("kind", "callback")
    KIND_FIELD_NUMBER: _ClassVar[int]
    CALLBACK_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    callback: Callback
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., callback: _Optional[_Union[Callback, _Mapping]] = ...) -> None: ...

class Secondary(_message.Message):
    __slots__ = ("kind", "callback", "name", "labels")
    KIND_FIELD_NUMBER: _ClassVar[int]
    CALLBACK_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    callback: Callback
    name: str
    labels: str
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., callback: _Optional[_Union[Callback, _Mapping]] = ..., name: _Optional[str] = ..., labels: _Optional[str] = ...) -> None: ...

class ObserveRequest(_message.Message):
    __slots__ = ("callback", "object", "events")
    CALLBACK_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    callback: Callback
    object: bytes
    events: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, callback: _Optional[_Union[Callback, _Mapping]] = ..., object: _Optional[bytes] = ..., events: _Optional[_Iterable[bytes]] = ...) -> None: ...

class ObserveReply(_message.Message):
    __slots__ = ("status", "secondaries", "reschedule_seconds")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    SECONDARIES_FIELD_NUMBER: _ClassVar[int]
    RESCHEDULE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    status: ObjectStatus
    secondaries: _containers.RepeatedCompositeFieldContainer[Secondary]
    reschedule_seconds: float
    def __init__(self, status: _Optional[_Union[ObjectStatus, _Mapping]] = ..., secondaries: _Optional[_Iterable[_Union[Secondary, _Mapping]]] = ..., reschedule_seconds: _Optional[float] = ...) -> None: ...

class ObjectStatus(_message.Message):
    __slots__ = ("conditions", "properties", "parts")
    class PropertiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    conditions: _containers.RepeatedCompositeFieldContainer[Condition]
    properties: _containers.ScalarMap[str, str]
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    def __init__(self, conditions: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., properties: _Optional[_Mapping[str, str]] = ..., parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("name", "conditions", "properties")
    class PropertiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    name: str
    conditions: _containers.RepeatedCompositeFieldContainer[Condition]
    properties: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., conditions: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., properties: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("name", "state", "message")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    state: State
    message: str
    def __init__(self, name: _Optional[str] = ..., state: _Optional[_Union[State, str]] = ..., message: _Optional[str] = ...) -> None: ...
