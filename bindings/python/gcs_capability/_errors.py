"""The one exception."""


class GcsError(Exception):
    """A request has failed. Branch on `kind`, never on the message."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message
