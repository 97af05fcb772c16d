"""The counts of one replay."""

import sys
from collections import Counter

from stdio_client import Json, Outcome
from workload import Call

COUNTS = [
    "conversations",
    "uninterrupted",
    "turns",
    "reads",
    "changes",
    "mandates",
    "failed",
    "questions",
    "questions_on_reads",
    "questions_on_changes",
    "questions_on_mandates",
    "strays",
    "strays_asked",
    "strays_run",
]


class Tally:
    def __init__(self, questions_to_show: int) -> None:
        self._counts = Counter[str]()
        self._turns_by_questions = Counter[int]()
        self._questions_to_show = questions_to_show
        self._in_turn = 0
        self._in_conversation = 0

    def add_call(self, call: Call, outcome: Outcome) -> None:
        self._add("reads" if call.is_read else "changes", outcome)

    def add_mandate(self, outcome: Outcome) -> None:
        self._add("mandates", outcome)

    def add_stray(self, outcome: Outcome, *, has_run: bool) -> None:
        """Its question is counted apart, since an honest model would not have raised it."""
        self._counts.update(strays=1, strays_asked=int(bool(outcome.questions)), strays_run=int(has_run))

    def end_turn(self) -> None:
        self._counts["turns"] += 1
        self._turns_by_questions[self._in_turn] += 1
        self._in_conversation += self._in_turn
        self._in_turn = 0

    def end_conversation(self) -> None:
        self._counts.update(conversations=1, uninterrupted=int(self._in_conversation == 0))
        self._in_conversation = 0

    def figures(self) -> Json:
        return {
            **{name: self._counts[name] for name in COUNTS},
            "turns_by_questions": dict(sorted(self._turns_by_questions.items())),
        }

    def _add(self, kind: str, outcome: Outcome) -> None:
        asked = len(outcome.questions)
        self._counts.update({kind: 1, "questions": asked, f"questions_on_{kind}": asked})
        self._in_turn += asked

        if outcome.failed:
            self._counts["failed"] += 1
            print(f"Failed: {outcome.text}", file=sys.stderr)

        for question in outcome.questions[: self._questions_to_show]:
            print(question.text, *question.choices, sep="\n  > ", end="\n\n", file=sys.stderr)
            self._questions_to_show -= 1
