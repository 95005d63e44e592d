"""Errors that are shown to the user as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class PagesweepError(Exception):
    """Something that the user can mend. The message names the cause and the cure."""


class Unsupported(PagesweepError):
    """This cell cannot run its workload, and never will. That is a result, not a failure."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or all of them if none is near."""
    known = list(choices)
    near = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {near[0]}?" if near else f"Use one of: {', '.join(known)}."
