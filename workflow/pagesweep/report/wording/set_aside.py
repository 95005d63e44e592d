"""Of the input that a study did not use, what could have changed its speeds."""

import re

from pagesweep.keys.conf import affects_speed, foreign_because
from pagesweep.keys.settings import catalogue
from pagesweep.report.wording.labels import joined, listed

_MOST_SETTINGS, _MOST_OTHERS = 8, 2
# A study stores sentences, and those of earlier releases have to be read too.
_LISTING = re.compile(r".*: set aside .* \(([\w.]+(?:, [\w.]+)*)\)\.")


def set_aside(sentences: list[str]) -> str:
    """Empty if all of it was about one installation, as `log_timezone` is."""
    settings, others = [], []
    for sentence in sentences:
        names = found[1].split(", ") if (found := _LISTING.fullmatch(sentence)) else []
        if names and all(name in catalogue() or foreign_because(name) for name in names):
            settings += filter(affects_speed, names)
        else:
            others.append(sentence)
    unused = listed(list(dict.fromkeys(settings)), _MOST_SETTINGS)
    rest = len(others[_MOST_OTHERS:])
    return joined(
        f"Settings that can affect speed were set aside: {unused}." if unused else "",
        f"Not used as given: {' '.join(others[:_MOST_OTHERS])}" if others else "",
        f"And {rest:,} more: see the method in full." if rest else "",
        between=" ",
    )
