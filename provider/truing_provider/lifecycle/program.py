"""What our own SDK knows of the running program, and the engine tells no provider. None of it reaches state."""

import json
from typing import NamedTuple, Self

import attrs

PROGRAM = "__program"
# In a reference to one of the program's resources. Only the provider knows the referrer's default namespace, so it
# decides whether the referent's must be written.
REFERENT_NAMESPACE = "__namespace"


class DeclaredTopics(NamedTuple):
    """The topics that one resource declares, as far as the program's text tells."""

    position: int  # the resource's, among those that declare topics
    subject: str
    type: str  # Topic or BrokerTopic
    place: list[str] | None  # the namespace, or the brokers
    names: list[str] | None  # None while they are outputs


@attrs.frozen(kw_only=True)
class Program:
    applying: bool = False  # it is certainly not a preview
    problems: list[str] = attrs.field(factory=list)  # what the SDK found wrong, for the provider's check to report
    position: int | None = None
    others: list[DeclaredTopics] | None = None  # only a set is told, for it deletes before the others are checked

    @classmethod
    def from_text(cls, text: str | None) -> Self:
        told = json.loads(text or "{}")
        if "others" in told:
            told["others"] = [DeclaredTopics(*each) for each in told["others"]]
        return cls(**told)

    def to_text(self) -> str:
        told = {"applying": self.applying, "problems": self.problems, "position": self.position}
        return json.dumps(told if self.others is None else told | {"others": self.others})


def rivalry(first: object, second: object) -> str:
    return f"{first} and {second} declare the same object. Remove one of them, or give one another name"
