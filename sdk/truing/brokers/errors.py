"""How talking to brokers fails."""

from truing.errors import TruingError

_LONGEST_QUOTE = 400


class BrokerError(TruingError):
    """A failure on the broker side. `brokers` holds the addresses at fault, where there are any."""

    def __init__(self, message: str, *brokers: str) -> None:
        super().__init__(message)
        self.brokers = brokers


class InvalidAccess(BrokerError):
    """The addresses, certificates or credentials cannot be used as given. Nothing was sent."""


class BrokerUnreachable(BrokerError):
    """A broker did not answer. It says nothing about whether a topic exists."""


class AuthenticationFailed(BrokerError):
    """The broker did not accept us, or did not prove who it is."""


class ProtocolError(BrokerError):
    """The peer sent something that this kind of broker does not send."""


class BrokerRefused(BrokerError):
    """The request was understood and turned down."""


class NotCreated(BrokerRefused):
    """A create was turned down and nothing was written, so a topic of that name is someone else's."""


def printable(text: str) -> str:
    """A peer's words, made short and free of terminal escapes."""
    kept = "".join(character if character.isprintable() else "?" for character in text[:_LONGEST_QUOTE])
    return kept + "..." if len(text) > _LONGEST_QUOTE else kept
