"""File names for charts: readable, safe on any file system, short and distinct."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from pagesweep.files import short_hash

LONGEST = 100
_LONGEST_PART = 40  # so that a long workload name leaves room for what the figure shows
SAFE = re.compile(r"[a-z0-9][a-z0-9_.-]*")


def file_names(names: Sequence[tuple[str, ...]]) -> list[str]:
    """A name without suffix for each. Where two would read alike, a hash tells them apart."""
    slugs = ["-".join(filter(None, map(_slug, parts))) or "figure" for parts in names]
    uses = Counter(slugs)
    seen: Counter[tuple[str, ...]] = Counter()
    distinct = []
    for parts, slug in zip(names, slugs, strict=True):
        seen[parts] += 1
        if uses[slug] > 1 or len(slug) > LONGEST:
            slug = f"{slug[: LONGEST - 9]}-{short_hash([parts, seen[parts]], 8)}"
        distinct.append(slug)
    return distinct


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"(?<!\d)\.|\.(?!\d)", "-", plain)
    return re.sub(r"[^a-z0-9_.]+", "-", plain)[:_LONGEST_PART].strip("-_.")
