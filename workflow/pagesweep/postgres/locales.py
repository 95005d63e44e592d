"""How a cluster sorts and classifies text."""

import ctypes
import locale
import re
from dataclasses import dataclass

from pagesweep.host.process import LIBC

_ALL_CATEGORIES = 8127  # glibc's LC_ALL_MASK
_NAME = r"[\w.@;=-]+"
_OF_WINDOWS = re.compile(r"[A-Z][a-z]{2}.*_.*|.*\.\d+|[a-z]{2,3}-[A-Za-z-]+")


@dataclass(frozen=True)
class Locale:
    provider: str = "libc"
    collate: str = "C"
    ctype: str = "C"  # always the C library's

    @classmethod
    def read(cls, text: str) -> "Locale":
        """`en_US.UTF-8`, `C/en_US.UTF-8` for two categories, `icu:en-US` or `builtin:C.UTF-8`."""
        match = re.fullmatch(rf"(?:(libc|icu|builtin):)?({_NAME})(?:/({_NAME}))?", text.strip())
        if not match:
            raise ValueError(
                f"{text!r} is no locale. Write it like en_US.UTF-8, icu:en-US or builtin:C.UTF-8."
            )
        return cls.of(match[1] or "libc", match[2], match[3] or match[2])

    @classmethod
    def of(cls, provider: str, collate: str, ctype: str) -> "Locale":
        ctype = _one_spelling(ctype) if provider == "libc" else "C"
        return cls(provider, _one_spelling(collate), ctype)

    def __str__(self) -> str:
        if self.provider != "libc":
            return f"{self.provider}:{self.collate}"
        return "/".join(dict.fromkeys([self.collate, self.ctype]))

    def missing(self) -> list[str]:
        """The C library's locales that it takes and this machine lacks."""
        names = dict.fromkeys([self.collate, self.ctype] if self.provider == "libc" else [])
        return [name for name in names if not installed(name)]

    def foreign(self) -> str | None:
        """If no machine that runs pagesweep can have it: why, and what to write in its place."""
        if self.provider == "libc" and _OF_WINDOWS.fullmatch(self.collate):
            what = "is one of Windows"
        elif not re.fullmatch(f"{_NAME}/{_NAME}", f"{self.collate}/{self.ctype}"):
            what = "has no name that this system takes"
        else:
            return None
        language = re.split(r"[\W_]", locale.normalize(re.split(r"[\W_]", self.collate)[0]))[0]
        near = language if re.fullmatch("[a-z]{2,3}", language) else "und"
        return f"the locale {self} {what}. Set `locale: icu:{near}`, which sorts much alike."

    def initdb_flags(self, encoding: str) -> list[str]:
        """Messages, numbers and times stay under C, since pagesweep reads them."""
        flags = ["--no-locale", f"--encoding={encoding}"]
        if self.provider == "libc":
            return [*flags, f"--lc-collate={self.collate}", f"--lc-ctype={self.ctype}"]
        flags += [f"--locale-provider={self.provider}", f"--{self.provider}-locale={self.collate}"]
        # Text search and pg_trgm ask the C library, for which under C only ASCII has letters.
        wide = encoding == "UTF8" and installed("C.UTF-8")
        return [*flags, "--lc-ctype=C.UTF-8"] if wide else flags


def _one_spelling(name: str) -> str:
    return "C" if name == "POSIX" else re.sub(r"(?i)\.utf-?8\b", ".UTF-8", name)


def installed(name: str) -> bool:
    LIBC.newlocale.restype = ctypes.c_void_p
    if found := LIBC.newlocale(_ALL_CATEGORIES, name.encode(), None):
        LIBC.freelocale(ctypes.c_void_p(found))
    return bool(found)
