"""What a source's flags mean for the numbers that are measured on it."""

import re

from pagesweep.core.record import Notice
from pagesweep.study.sections import Postgres


def build_notices(section: Postgres) -> list[Notice]:
    notices: list[Notice] = []
    flags = section.cflags.split()
    # The compiler obeys the last level that it is given.
    level = ["-O0", *(flag for flag in flags if flag.startswith("-O"))][-1]
    if re.fullmatch(r"-O(0+|g)", level):
        cure = " ".join(["-O2", *(flag for flag in flags if not flag.startswith("-O"))])
        message = (
            f"{section.label} is built without optimisation, so its CPU costs are not those of "
            f"a real server. Use `cflags: {cure}`."
        )
        notices.append({"code": "unoptimised_build", "message": message})
    cassert = [flag for flag in section.configure if re.match(r"--(en|dis)able-cassert\b", flag)]
    asked = cassert[-1:] in (["--enable-cassert"], ["--enable-cassert=yes"])
    if asked or any(flag.startswith("-DUSE_ASSERT_CHECKING") for flag in flags):
        flag = "--enable-cassert" if asked else "-DUSE_ASSERT_CHECKING"
        message = (
            f"{section.label} is built with assertions, some of which cost more the more or the "
            f"larger its pages are. Remove {flag}."
        )
        notices.append({"code": "assert_build", "message": message})
    return notices
