"""TPC-H's flat files, generated once for all variants."""

import functools
import shutil
import sysconfig
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.core.units import spell_number
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.keys.fields import Input
from pagesweep.progress import working

LEAST_SCALE = 0.01
TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")


def has_distinct_keys(thousandths: int) -> bool:
    """Whether the specification's formula gives each part four different suppliers."""
    suppliers = 10 * thousandths
    strides = (suppliers // 4 + turn for turn in range(20))  # there are 20 parts a supplier
    return all(len({n * stride % suppliers for n in range(4)}) == 4 for stride in strides)


@functools.cache
def _small_scales() -> list[float]:
    return [n / 1000 for n in range(round(1000 * LEAST_SCALE), 1001) if has_distinct_keys(n)]


def nearest_scale(scale: float) -> float:
    return round(scale) if scale >= 1 else min(_small_scales(), key=lambda one: abs(one - scale))


def usable_scale(scale: float) -> float:
    """dbgen cuts other scales short without a word, and the two generators would differ."""
    if scale >= 1 and scale != int(scale):
        raise ValueError(
            f"from 1 on, a scale is whole. Did you mean {int(scale)} or {int(scale) + 1}?"
        )
    if scale != nearest_scale(scale):
        near = spell_number(nearest_scale(scale))
        raise ValueError(f"{scale:g} gives no valid TPC-H data. Did you mean {near}?")
    return scale


def entry(scale: float, dbgen: Input | None) -> cache.Entry:
    generator = f"dbgen-{dbgen.sha256[:12]}" if dbgen else "tpchgen"
    return cache.entry("datasets", f"tpch-s{spell_number(scale)}-{generator}")


def tpchgen() -> str | None:
    # Beside this Python first: its environment need not be activated.
    return shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts")) or shutil.which(
        "tpchgen-cli"
    )


def ensure(scale: float, dbgen: Input | None) -> Path:
    def make(folder: Path) -> dict[str, Any]:
        with working(f"Generating TPC-H data at scale {spell_number(scale)}"):
            process.run(_command(dbgen, spell_number(scale)), cwd=folder)
            for table in TABLES:
                path = folder / f"{table}.tbl"
                if not path.is_file():
                    raise PagesweepError(
                        f"The TPC-H generator wrote no {path.name}. Check `dbgen`."
                    )
                path.chmod(0o644)  # dbgen may create its files with any mode
                _drop_last_delimiter(path)
        return {}

    found = entry(scale, dbgen)
    found.ensure(make)
    return found.folder


def _command(dbgen: Input | None, scale: str) -> process.Command:
    if dbgen:
        binary = dbgen.unchanged()
        return [binary, "-f", "-q", "-s", scale, "-b", binary.resolve().with_name("dists.dss")]
    if not (program := tpchgen()):
        raise PagesweepError(
            "tpchgen-cli is missing. Run `pip install tpchgen-cli`, or set `dbgen`."
        )
    return [program, "--quiet", "--scale-factor", scale]


def _drop_last_delimiter(path: Path) -> None:
    """Some builds end each line with `|`, which COPY would take for another column."""
    with path.open("rb") as source, path.open("r+b") as target:
        # In place, so that the disk need not hold the file twice: writing stays behind reading.
        while chunk := source.read(1 << 22) + source.readline():
            target.write(chunk.replace(b"|\n", b"\n"))
        target.truncate()
