import pytest
from gcs_capability import Gateway, capability


class Desk:
    """A gateway with three capabilities on a dictionary, and a person who gives the answer that is set."""

    def __init__(self, **options):
        self.notes, self.asked, self.answer = {"plan": "Leave at noon."}, [], True
        self.gateway = Gateway(approver=self.ask, **options)
        self.tools, self.admin = self.gateway.tools, self.gateway.admin

        @capability("note.read", "read")
        def read(title: str) -> str:
            """Gives a note's text."""
            return self.notes[title]

        @capability("note.write", "write")
        async def write(title: str, text: str) -> None:
            """Keeps a note."""
            self.notes[title] = text

        @capability("note.erase", "delete")
        def erase(title: str) -> None:
            """Erases a note."""
            del self.notes[title]

        self.add("notes", read, write, erase)

    def add(self, name, *capabilities):
        self.admin.add_capabilities(name, capabilities)
        self.admin.approve(self.admin.proposed())

    def ask(self, call):
        self.asked.append(call)
        return self.answer


@pytest.fixture
def desk():
    desk = Desk()
    with desk.gateway:
        yield desk
