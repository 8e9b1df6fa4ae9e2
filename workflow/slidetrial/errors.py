"""Bad input: what is wrong, where, and what to do about it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

BAD_INPUT = 2
"""The exit status of a command or job that meets an `InputError`."""
SHOWN_PER_KIND = 8


@dataclass(frozen=True)
class Problem:
    """One fault in a user's file. `row` is the line that an editor or a spreadsheet shows."""

    file: str
    message: str
    remedy: str
    row: int | None = None

    def __str__(self) -> str:
        place = self.file if self.row is None else f"{self.file}, row {self.row}"
        return f"{place}: {self.message} {self.remedy}"


class InputError(Exception):
    """Every problem found, so that the user can mend them in one go."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        count = len(self.problems)
        lines = [f"{count} problem{'s' * (count != 1)} in the study's inputs:"]
        seen: Counter[tuple[str, str]] = Counter()
        for problem in self.problems:
            seen[problem.file, problem.remedy] += 1
            if seen[problem.file, problem.remedy] <= SHOWN_PER_KIND:
                lines.append(f"  - {problem}")
        lines += [
            f"  - {file}: {total - SHOWN_PER_KIND} more with the same remedy: {remedy}"
            for (file, remedy), total in seen.items()
            if total > SHOWN_PER_KIND
        ]
        return "\n".join(lines)


def choices(typed: str, known: Iterable[str]) -> str:
    """A remedy for an unknown name: the nearest known one, and the list."""
    names = list(known)
    nearest = get_close_matches(typed, names, n=1)
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return (f"Did you mean '{nearest[0]}'? " if nearest else "") + f"Known: {listed or 'none'}."
