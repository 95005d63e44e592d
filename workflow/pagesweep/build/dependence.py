"""Which of the size macros the code of a preprocessed C file can depend on.

The file is preprocessed with each macro defined as a marker. A marker is a string, so `#if` on
it is an error, and the caller then assumes the worst. Otherwise the text differs between sizes
only where markers stand. That is nearly every file, since `c.h` declares types of both sizes; but
types, prototypes and unused inline functions make no code. So a marker in one of those passes to
the names that it declares, and counts only when it reaches anything else. Whatever is not
recognised as harmless counts.
"""

import functools
import re
from dataclasses import dataclass

MARKER = "pagesweep_marker_"

_LITERAL = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""


def _nested(opening: str, closing: str, depth: int) -> str:
    pattern = "(?!)"
    for _ in range(depth):
        pattern = rf"""\{opening}(?:[^\{opening}\{closing}"']++|{_LITERAL}|{pattern})*+\{closing}"""
    return pattern


_BRACES, _PARENS, _BRACKETS = _nested("{", "}", 40), _nested("(", ")", 20), _nested("[", "]", 5)
# A directive, or a top-level declaration up to its `;` or the end of its function body.
_DECLARATION = re.compile(
    rf"""\s*+(\#[^\n]*+|(?:[^{{}};)"']++|{_LITERAL}|\)(?!\s*+\{{)|{_BRACES})*+"""
    rf"""(?:;|\)\s*+{_BRACES})|.++)""",
    re.DOTALL,
)
_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_MARKED = re.compile(rf"{MARKER}(\w+)")
_ATTRIBUTE = re.compile(rf"\b__attribute__\s*{_PARENS}|\b__extension__\b")
_GROUPS = {"{": re.compile(_BRACES), "[": re.compile(_BRACKETS), "(": re.compile(_PARENS)}
_INLINE = re.compile(
    r"static\s+(?:inline|__inline|__inline__)\s[\w\s*]*?\b(\w+)\s*\(\)\s*(?:\{\}|;)"
)
_TYPE = re.compile(r"(?:struct|union|enum)\s*\w*\s*\{\}\s*;")
_NAMED = re.compile(r"(?:typedef|extern)\s[\w\s*]*?(?:\{\}[\s*]*)?\b(\w+)\s*(?:\(\))?\s*;")
_POINTER = re.compile(r"(?:typedef|extern)\s[\w\s*]*\(\s*\*\s*(\w+)\s*\)\s*\(")
_WRAPPED = re.compile(r"[^(]*\(\s*(?:[*(]|(?!void\b)\w+\s*[()])")
_KEPT = re.compile(r"\b_*(?:used|retain|constructor|destructor|alias|ifunc|weakref|asm)_*\b")


@dataclass(frozen=True)
class Dependence:
    macros: frozenset[str]
    # Static assertions make no code, but some file must still be compiled to check each.
    assertions: dict[str, frozenset[str]]


@functools.lru_cache(maxsize=100_000)
def _words(declaration: str) -> frozenset[str]:
    return frozenset(_WORD.findall(declaration))


@functools.lru_cache(maxsize=10_000)
def declared_names(declaration: str) -> frozenset[str] | None:
    """The names that a declaration introduces, if it makes no code by itself; else None."""
    head = _GROUPS["{"].sub("{}", declaration)
    if _KEPT.search(head) or "#" in head:
        return None
    text = _ATTRIBUTE.sub(" ", declaration).strip()
    flat = _GROUPS["["].sub(" ", _GROUPS["{"].sub("{}", text))
    outline = _GROUPS["("].sub("()", flat)
    if inline := _INLINE.fullmatch(outline):
        return frozenset([inline[1]])
    names = set(re.findall(r"\b(?:struct|union|enum)\s+(\w+)\s*\{", text))
    for members in re.findall(r"\benum\b[^{;]*\{([^}]*)\}", text):
        names.update(re.findall(r"(?:^|,)\s*(\w+)", members))
    if _TYPE.fullmatch(outline):
        return frozenset(names)
    if (pointer := _POINTER.match(flat)) and re.fullmatch(r"[\w\s*]*\(\)\s*\(\)\s*;", outline):
        return frozenset([*names, pointer[1]])
    # In `extern T (x);` and `extern T (*x)[2];` the word before the parenthesis is no name.
    if (named := _NAMED.fullmatch(outline)) and not _WRAPPED.match(flat):
        return frozenset([*names, named[1]])
    return None


def dependence(preprocessed: str) -> Dependence:
    declarations = [(text, _words(text)) for text in _DECLARATION.findall(preprocessed)]
    macros: set[str] = set()
    assertions: dict[str, frozenset[str]] = {}
    for macro in set(_MARKED.findall(preprocessed)):
        reached, waiting = {MARKER + macro}, declarations
        # A struct may be used before it is defined, so go on until nothing new is reached.
        while macro not in macros:
            hit = [text for text, words in waiting if not reached.isdisjoint(words)]
            if not hit:
                break
            waiting = [one for one in waiting if reached.isdisjoint(one[1])]
            for text in hit:
                if text.startswith("_Static_assert"):
                    assertions[text] = assertions.get(text, frozenset()) | {macro}
                elif (names := declared_names(text)) is None:
                    macros.add(macro)
                else:
                    reached |= names
    return Dependence(frozenset(macros), assertions)
