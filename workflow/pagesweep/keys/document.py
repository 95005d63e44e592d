"""YAML text to plain data in which every scalar is still a string, with the line of each key.

YAML's own typing would read `off` as false and the version 15.20 as 15.2.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pagesweep.errors import PagesweepError
from pagesweep.files import read_text

MAX_DEPTH = 20
MAX_VALUES = 50_000

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    path: Path
    data: dict[str, Any]
    lines: dict[Place, int]

    def error(self, place: Place, message: str) -> PagesweepError:
        known = next((place[:n] for n in range(len(place), 0, -1) if place[:n] in self.lines), ())
        line = f", line {self.lines[known]}" if known else ""
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
        return PagesweepError(f"{self.path}{line}: {key[1:] + ': ' if key else ''}{message}")


def read_document(path: Path) -> Document:
    document = Document(path, {}, {})
    try:
        # Text that is pasted from a page or a mail may be indented with these.
        text = read_text(path, most_mb=1).replace("\N{NO-BREAK SPACE}", " ")
        _check_nesting(document, text)
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except OSError as error:
        cure = "Name a study file, or write one with `pagesweep init`."
        raise document.error((), f"{error.strerror}. {cure}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PagesweepError(
            f"{path}, line {line}: not valid YAML: {error.problem}. Indent with spaces, close "
            "every bracket, and quote a value that holds `: ` or `#`."
        ) from None
    except yaml.YAMLError:
        raise document.error((), "holds control characters. Save it as plain text.") from None
    if not isinstance(root, yaml.MappingNode):
        raise document.error((), "holds no study. `pagesweep init` writes one to start from.")
    document.data.update(_plain(document, root, ()))
    return document


def _check_nesting(document: Document, text: str) -> None:
    """Refuse before the recursive composer can run out of stack or take long."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader=yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_limits(document, depth, count // 2)


def _check_limits(document: Document, depth: int, values: int) -> None:
    if depth > MAX_DEPTH:
        raise document.error((), f"nested deeper than {MAX_DEPTH} levels, the limit.")
    if values > MAX_VALUES:
        raise document.error((), f"holds over {MAX_VALUES:,} values, the limit. Split the study.")


def _plain(document: Document, node: yaml.Node, place: Place) -> Any:
    document.lines.setdefault(place, node.start_mark.line + 1)
    _check_limits(document, len(place), len(document.lines))  # aliases multiply both
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(document, item, (*place, n)) for n, item in enumerate(node.value)]
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise document.error(place, "a key must be a single word.")
        earlier = document.lines.get((*place, key.value))
        document.lines[(*place, key.value)] = key.start_mark.line + 1
        if key.value in own:
            message = f"already given on line {earlier}. Keep one of the two."
            raise document.error((*place, key.value), message)
        own[key.value] = _plain(document, value, (*place, key.value))
    merged = own.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise document.error((*place, "<<"), "only a mapping can be merged.")
        own = other | own
    return own
