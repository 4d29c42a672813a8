"""How a user runs Pulumi."""

import attrs

from tests.user_model.program import Resource

TRUING_UP, APPROVED_UP = "truing up", "truing up --approved"
PULUMI_UP, BLIND_UP = "pulumi up", "pulumi up --skip-preview"
REFRESH, DESTROY = "pulumi refresh", "pulumi destroy"


@attrs.frozen
class Interruption:
    signal: str
    after_lines: int
    """Of Pulumi's progress on Truing's resources."""


@attrs.frozen
class Way:
    command: str
    refreshes: bool = False
    targets: tuple[Resource, ...] = ()
    replaces: Resource | None = None
    continues_on_error: bool = False
    allowed_by_variable: tuple[str, ...] = ()
    """The topics in TRUING_ALLOW_DATA_LOSS."""
    interruption: Interruption | None = None

    @property
    def reports(self):
        return self.command in (TRUING_UP, APPROVED_UP)

    @property
    def runs_program(self):
        return self.command not in (REFRESH, DESTROY)

    def reaches(self, resource):
        return not self.targets or any(resource.continues(each) or each.continues(resource) for each in self.targets)

    def renews(self, resource):
        return self.replaces is not None and resource.continues(self.replaces)

    @property
    def features(self):
        """Its flags, without their arguments."""
        flags = {
            "--no-refresh": self.reports and not self.refreshes,
            "--refresh": self.command in (PULUMI_UP, BLIND_UP) and self.refreshes,
            "--target": ",".join(each.name for each in self.targets),
            "--replace": self.replaces and self.replaces.name,
            "--continue-on-error": self.continues_on_error,
            "TRUING_ALLOW_DATA_LOSS": ",".join(self.allowed_by_variable),
        }
        if self.interruption:
            flags[self.interruption.signal] = f"after {self.interruption.after_lines} lines"
        return {flag: argument for flag, argument in flags.items() if argument}

    def __str__(self):
        flags = (flag if argument is True else f"{flag} {argument}" for flag, argument in self.features.items())
        return " ".join([self.command, *flags])
