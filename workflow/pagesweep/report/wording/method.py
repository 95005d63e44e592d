"""How the results came about, and the notes that limit all of them."""

from pathlib import Path

from pagesweep.core.grids import grouped, ordered
from pagesweep.core.units import show_time
from pagesweep.report.deciding import effects, outlook
from pagesweep.report.deciding.answer import MAY_BE_LAYOUT, decide
from pagesweep.report.deciding.doubts import WarningGroup
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.tables.rows import Caveat, Value

_ORIGINS = {
    "live": "",
    "preview": "preview of an unfinished study",
    "analyze": "measurements from elsewhere",
    "import": "imported measurements",
}
_BUILD_FAULTS = {"unoptimised_build": "without optimisation", "assert_build": "with assertions"}


def outline(results: Results) -> str:
    """`6 variants, 18 cells, 3 rounds. Baseline: ...`"""
    context = results.context
    cells = [cell for cell in results.cells if cell not in results.left_out]
    variants = {(cell.build, cell.data_block_kb, cell.wal_block_kb) for cell in cells}
    rounds = context.rounds or len({row.round for row in results.read(Value)})
    counts = {"variant": len(variants), "cell": len(cells), "round": rounds}
    text = ", ".join(labels.count(count, noun) for noun, count in counts.items())
    if context.sequential:
        most = max((trial.round for each in results.trials.values() for trial in each), default=0)
        text = f"{text.rpartition(', ')[0]}, up to {labels.count(most, 'round')}"
    origin = f" ({_ORIGINS[context.origin]})" if _ORIGINS[context.origin] else ""
    return f"{text}{origin}. Baseline: {labels.baseline(context.baseline)}."


def reading(results: Results) -> str:
    return (
        "Changes are against the baseline, with 95% intervals in brackets. Equivalent means "
        f"within {phrases.margin(results)}; inconclusive means that the data cannot tell."
    )


def notes(results: Results) -> list[str]:
    found = [*_build_faults(results), *results.context.notes]
    if results.context.origin == "preview":
        found.append("This is a preview: verdicts can change as more trials finish.")
    storages = results.facts.get("storage", {})
    if looped := [name for name, facts in storages.items() if "loop_image" in facts]:
        found.append(
            f"Storage {phrases.listed(looped)} ran on a loop image, so its results include the "
            "file system under the image and do not stand for a device of its own."
        )
    small = sum(effects.may_be_layout(results, row) for row in results.scorecard)
    if small and MAY_BE_LAYOUT not in decide(results).sentence:
        found.append(
            "Each variant is one binary, whose code layout alone can move its speed by about 2%. "
            f"That could account for {labels.count(small, 'verdict')}; `layouts: shuffled` rules "
            "it out."
        )
    found += _held_apart(results)
    found += filter(None, [outlook.settled_early(results)])
    if aside := results.context.set_aside:
        more = f" And {len(aside) - 1:,} more: see the method in full." if aside[1:] else ""
        found.append(f"Not used as given: {aside[0]}{more}")
    return found


def _held_apart(results: Results) -> list[str]:
    """A reader would take it that the builds or storages of a study were compared."""
    return [
        f"Each {column} has a baseline of its own, so {phrases.listed(names, 4)} are not compared "
        f"with each other. To compare them, name one as the baseline's `{column}`."
        for column in ("build", "storage")
        if column not in results.context.baseline
        and len(names := ordered(getattr(cell, column) for cell in results.cells)) > 1
    ]


def _build_faults(results: Results) -> list[str]:
    by_code = grouped(results.read(Caveat), lambda row: row.code)
    return [
        f"Build {phrases.listed(sorted({row.cell.build for row in by_code[code]}))} was compiled "
        f"{fault}, so its speeds are not those of a production server."
        for code, fault in _BUILD_FAULTS.items()
        if code in by_code
    ]


def untold(results: Results, warnings: list[WarningGroup]) -> list[WarningGroup]:
    """Those that no note or finding gives already."""
    text = " ".join(notes(results))
    told = {
        **dict.fromkeys(_BUILD_FAULTS, True),
        "not_interleaved": "interleaved" in text,
        "loop_image": "loop image" in text,
        "unsupported": bool(results.unsupported),
    }
    return [warning for warning in warnings if not told.get(warning.code)]


def repeat_command(results: Results, folder: Path) -> str:
    if not results.context.lock_yaml or results.context.origin not in ("live", "preview"):
        return ""
    if (folder / "inputs").is_dir():
        return "cp -r inputs repeat && cd repeat && pagesweep run"
    return "pagesweep run study.lock.yaml"


def conduct(results: Results) -> list[str]:
    """How the trials ran, in short sentences: their start, turns, CPUs, binaries and rounds."""
    context = results.context

    def those(names: list[str]) -> str:
        return "" if names == results.workloads else f" in {phrases.listed(names, 4)}"

    steady = [
        name
        for name in results.workloads
        if results.fact(name, "method") not in ([], ["1"])
        and results.fact(name, "start") != ["cold"]
    ]
    start = f", brought to a steady state first{those(steady)} (method 2)" if steady else ""
    found = [
        f"Each trial had a cluster of its own{start}."
        if steady
        else "Each trial ran on a fresh cluster."
    ]
    sat = {
        cell.workload for cell, trials in results.trials.items() if any(t.sitting for t in trials)
    }
    if turns := [name for name in results.workloads if name in sat]:
        found.append(f"Variants were up together and took short random turns{those(turns)}.")
    if len(turns) < len(results.workloads):
        found.append(f"{'Other trials' if turns else 'Trials'} ran one at a time, in random order.")
    pins = grouped(results.workloads, lambda name: _pinning(results, name))
    if list(pins) == [""]:
        found.append("No CPUs were pinned.")
    else:
        parts = (f"{words}{those(names)}" for words, names in pins.items() if words)
        found.append(f"Pinned: {'; '.join(parts)}.")
    if context.shuffled:
        found.append("Each round's binaries were linked in a new order.")
    if context.sequential:
        found.append("A cell stops once it is decided (Lan-DeMets alpha spending).")
    return found


def _pinning(results: Results, workload: str) -> str:
    server, client = (
        " or ".join(results.fact(workload, f"{s}_cpus")) for s in ("server", "client")
    )
    if not server:
        return ""
    return f"server on CPU {server}" + (
        f", client on {client}" if client not in ("", server) else ""
    )


def method(results: Results) -> list[str]:
    context = results.context
    own = context.origin in ("live", "preview")
    paragraphs = [
        f"{' '.join(conduct(results))} A round is one trial of every cell, in a random order "
        f"(seed {context.seed}) that keeps compared cells close together."
        if own
        else "pagesweep analysed these measurements but did not make them. It cannot vouch for "
        "their order, machine, builds or settings.",
        "A change is the geometric mean of cell over baseline, paired by round and host. A result "
        f"is equivalent if its interval lies within {phrases.margin(results)} of the baseline, "
        "else better or worse if the interval excludes zero, else inconclusive. A timeout "
        "has no interval, only a least ratio.",
        "The answer rests on the scorecard, whose 95% intervals hold for all main results at "
        "once. Any other interval holds for all cells of one grid at once, but not across grids: "
        "where nothing differs, up to one grid in twenty shows a false better or worse. The "
        "largest of many gains or losses tends to be overstated.",
    ]
    if context.budget and context.spent is not None:
        spent, budget = show_time(context.spent), show_time(context.budget)
        paragraphs.append(f"The study has used {spent} of its budget of {budget}.")
    if context.set_aside:
        paragraphs.append(f"Not used as given: {' '.join(context.set_aside)}")
    if own:
        pinning = (
            "Settings that count blocks were held equal in bytes."
            if context.pin_settings
            else "Settings that count blocks were not pinned, so those left at their defaults, "
            "such as effective_cache_size, moved with the page size."
        )
        paragraphs.append(
            f"{pinning} Vacuum costs, bgwriter_lru_maxpages and the planner's page costs count "
            "pages and are not pinned: their effect is part of what is measured."
        )
    if any("page_costs=scaled" in cell.options for cell in results.cells):
        paragraphs.append(
            "With page_costs=scaled, both of the planner's page costs are multiplied by the data "
            "block size over 8 kB."
        )
    if results.tpch:
        paragraphs.append(
            f"The analytical queries are {labels.TPCH}. Their results are not comparable with "
            "official TPC-H results."
        )
    return paragraphs
