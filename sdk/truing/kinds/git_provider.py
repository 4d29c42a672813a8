"""GitProvider."""

from typing import Annotated, Literal

from truing.kinds.constraints import Constraints, Rule
from truing.kinds.declaration import Column, Retired, field, kind, model
from truing.kinds.grants import CONSUMER_NAME, CONSUMER_NAMESPACE, SCOPE, Grant, grants_field
from truing.kinds.metadata import READY_COLUMNS, NonEmpty, ObjectMeta, ObservedStatus, Timestamp
from truing.kinds.patterns import matches
from truing.kinds.references import LocalRef
from truing.kinds.risk import Cost, Risk

_SEGMENT = "([^/{}]*|[{]consumer[.]name(space)?[}])"
_WHOLE_VARIABLES = f"^{_SEGMENT}(/{_SEGMENT})*$"
_IMPOSSIBLE = "^/|/$|//|[.][.]"

BranchPattern = Annotated[
    str,
    Constraints(
        min_length=1,
        max_length=255,
        pattern=r"^[^\s~^:?\[\\]*$",
        expects="free of spaces and of ~ ^ : ? [ and \\",
        rules=(
            Rule(
                f"may have braces only in {CONSUMER_NAMESPACE} and {CONSUMER_NAME}, each as a whole segment",
                lambda pattern: matches(_WHOLE_VARIABLES, pattern),
                f"self.matches('{_WHOLE_VARIABLES}')",
            ),
            Rule(
                f"may have {CONSUMER_NAME} only together with {CONSUMER_NAMESPACE}",
                lambda pattern: CONSUMER_NAMESPACE in pattern or CONSUMER_NAME not in pattern,
                f"self.contains('{CONSUMER_NAMESPACE}') || !self.contains('{CONSUMER_NAME}')",
            ),
            Rule(
                "must not have an empty segment or '..', which no branch has",
                lambda pattern: not matches(_IMPOSSIBLE, pattern),
                f"!self.matches('{_IMPOSSIBLE}')",
            ),
        ),
    ),
]


@model()
class BranchGrant(Grant):
    """Lets GitBranches in some namespaces use some branches."""

    branch_patterns: Annotated[tuple[BranchPattern, ...], SCOPE] = field(
        doc="Whole branch names, in which `*` matches anything, and `{consumer.namespace}` and `{consumer.name}` "
        "stand for the GitBranch's."
    )


@model()
class KnownHostsRef:
    """An object that lists trusted SSH host keys, under the key known_hosts or ssh_known_hosts."""

    name: NonEmpty = field(doc="The object's name.")
    kind: Literal["ConfigMap", "Secret"] = field(default="ConfigMap", doc="The object's kind.")


@model()
class Committer:
    """Who commits are made as."""

    name: str = field(default="GitOps Reverser", doc="The committer's name.")
    email: str = field(default="noreply@configbutler.ai", doc="The committer's email address.")


@model()
class CommitSigning:
    """How commits are signed."""

    secret_ref: LocalRef = field(refers_to="Secret", doc="The Secret with `signing.key` and, if needed, `passphrase`.")
    generate_when_missing: bool = field(default=False, doc="Whether the operator makes a key when there is none.")


@model(retired=[Retired("message", "set it under `commit` on each GitTarget")])
class ProviderCommit:
    """Who commits are made as, and how they are signed."""

    committer: Committer = field(factory=Committer, doc="Who commits are made as.")
    signing: CommitSigning | None = field(
        default=None,
        doc="How commits are signed; when omitted, they are not.",
        cost=Cost(Risk.CAUTION, "Commits are no longer signed.", lambda edit: edit.new is None),
    )


@model(
    retired=[
        Retired("allowedBranches", "grant `branchPatterns` in `allowedGitBranches`"),
        Retired("push", "set `window` under `commit` on each GitTarget"),
    ]
)
class GitProviderSpec:
    """A repository, and how to reach it."""

    url: NonEmpty = field(immutable=True, doc="The repository's HTTPS or SSH address.")
    secret_ref: LocalRef | None = field(
        default=None,
        refers_to="Secret",
        doc="The Secret with an SSH key, a password or a token; when omitted, access is anonymous.",
        cost=Cost(Risk.CAUTION, "Pushes are made without credentials.", lambda edit: edit.new is None),
    )
    known_hosts_ref: KnownHostsRef | None = field(
        default=None, refers_to="ConfigMap", doc="Where the trusted SSH host keys are, unless the Secret has them."
    )
    allowed_git_branches: tuple[BranchGrant, ...] = grants_field(
        default=(), doc="Whose GitBranches may use which branches. When omitted or empty, nobody's may."
    )
    commit: ProviderCommit = field(factory=ProviderCommit, doc="Who commits are made as, and how they are signed.")


@model()
class GitProviderStatus(ObservedStatus):
    """What the operator last saw of a repository."""

    last_verified_at: Timestamp | None = field(default=None, doc="When the repository last answered.")
    signing_public_key: str | None = field(
        default=None, doc="The key to register with the Git host for signed commits."
    )


@kind("configbutler.ai", "v1alpha3", "gitproviders", columns=[Column("URL", ".spec.url"), *READY_COLUMNS])
class GitProvider:
    """A Git repository, its credentials, and who may use which of its branches."""

    metadata: ObjectMeta
    spec: GitProviderSpec = field(doc="The repository, and how to reach it.")
    status: GitProviderStatus = field(factory=GitProviderStatus, doc="What the operator last saw.")
