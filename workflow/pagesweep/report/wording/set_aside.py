"""Of the input that a study did not use, what could have changed its speeds."""

import re

from pagesweep.core.installation import affects_speed, foreign_because
from pagesweep.report.wording.labels import joined, listed

_MOST_SETTINGS, _MOST_OTHERS = 8, 2
# A study stores sentences, and those of earlier releases have to be read too.
_LISTING = re.compile(r".*: set aside (.*) \(([\w.]+(?:, [\w.]+)*)\)\.")
_OF_SETTINGS = re.compile(r"\bsettings\b|^what (Linux|this version of PostgreSQL) does not have")
_OF_NO_SPEED = re.compile(r": set aside (changes to the role|security labels)")


def set_aside(sentences: list[str]) -> str:
    """Empty if all of it was about one installation, as `log_timezone` is."""
    settings: list[str] = []
    others = []
    for sentence in sentences:
        names = found[2].split(", ") if (found := _LISTING.fullmatch(sentence)) else []
        if found and (_OF_SETTINGS.search(found[1]) or found[1] == foreign_because(names[0])):
            settings += filter(affects_speed, names)
        elif not _OF_NO_SPEED.search(sentence):
            others.append(sentence)
    unused = listed(list(dict.fromkeys(settings)), _MOST_SETTINGS)
    rest = len(others[_MOST_OTHERS:])
    return joined(
        f"Settings that can affect speed were set aside: {unused}." if unused else "",
        f"Not used as given: {' '.join(others[:_MOST_OTHERS])}" if others else "",
        f"And {rest:,} more: see the method in full." if rest else "",
        between=" ",
    )
