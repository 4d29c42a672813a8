"""A small platform: Components run in Stacks, and depend on models, tools and skills."""

from truing.kinds import ObjectMeta, ObservedStatus, field, kind, model

GROUP = "components.example.com"


@model()
class Dependency:
    kind: str
    name: str
    api_version: str = field(default="", doc="When omitted, this group.")
    namespace: str = field(default="", doc="When omitted, the Component's.")


@model()
class ComponentSpec:
    stack: str = field(doc="The Stack that it is part of, in its namespace.")
    category: str = field(default="Agent", doc="Gateway, VectorStore, GraphStore and Observability serve the Stack.")
    url: str = field(default="", doc="Where the rest of the Stack reaches it.")
    dependencies: tuple[Dependency, ...] = ()


@model()
class ComponentStatus(ObservedStatus):
    rollout_hash: str | None = field(default=None, doc="Changes whenever its Pods must be replaced.")


@kind(GROUP, "v1alpha1", "components")
class Component:
    metadata: ObjectMeta
    spec: ComponentSpec
    status: ComponentStatus = field(factory=ComponentStatus)


@model()
class SecretKey:
    name: str
    key: str


@model()
class Auth:
    api_key: SecretKey | None = None
    headers: dict[str, SecretKey] = field(factory=dict)


@model()
class BackendSpec:
    url: str = ""
    auth: Auth = field(factory=Auth)


@model()
class UsageStatus(ObservedStatus):
    used_by: tuple[str, ...] = field(default=(), doc="The Components that depend on it.")


@kind(GROUP, "v1alpha1", "externalmodels")
class ExternalModel:
    metadata: ObjectMeta
    spec: BackendSpec = field(factory=BackendSpec)
    status: UsageStatus = field(factory=UsageStatus)


@kind(GROUP, "v1alpha1", "externaltools")
class ExternalTool:
    metadata: ObjectMeta
    spec: BackendSpec = field(factory=BackendSpec)
    status: UsageStatus = field(factory=UsageStatus)


@kind(GROUP, "v1alpha1", "managedtools")
class ManagedTool:
    metadata: ObjectMeta
    spec: BackendSpec = field(factory=BackendSpec)
    status: UsageStatus = field(factory=UsageStatus)


@model()
class SkillSpec:
    files: dict[str, str] = field(factory=dict)


@kind(GROUP, "v1alpha1", "skills")
class Skill:
    metadata: ObjectMeta
    spec: SkillSpec = field(factory=SkillSpec)
    status: UsageStatus = field(factory=UsageStatus)


Backend = ExternalModel | ExternalTool | ManagedTool
BACKENDS: dict[str, type[Backend]] = {each.__name__: each for each in (ExternalModel, ExternalTool, ManagedTool)}
KINDS = (Component, Skill, *BACKENDS.values())
