"""How the results came about, and the notes that limit all of them."""

from pagesweep.report import labels, phrases
from pagesweep.report.results import Results
from pagesweep.tables.rows import Value

_ORIGINS = {
    "live": "",
    "preview": "preview of an unfinished study",
    "analyze": "measurements from elsewhere",
    "import": "imported measurements",
}


def outline(results: Results) -> str:
    """`6 variants, 18 cells, 3 rounds. Baseline: ...`"""
    context = results.context
    cells = [cell for cell in results.cells if cell not in results.left_out]
    variants = {(cell.build, cell.data_block_kb, cell.wal_block_kb) for cell in cells}
    rounds = context.rounds or len({row.round for row in results.read(Value)})
    counts = {"variant": len(variants), "cell": len(cells), "round": rounds}
    text = ", ".join(labels.count(count, noun) for noun, count in counts.items())
    origin = f" ({_ORIGINS[context.origin]})" if _ORIGINS[context.origin] else ""
    return f"{text}{origin}. Baseline: {labels.baseline(context.baseline)}."


def reading(results: Results) -> str:
    return (
        "Changes are against the baseline, with 95% intervals in brackets. Equivalent means "
        f"within {phrases.margin(results)}; inconclusive means that the data cannot tell."
    )


def notes(results: Results) -> list[str]:
    found = list(results.context.notes)
    if results.context.origin == "preview":
        found.append("This is a preview: verdicts can change as more trials finish.")
    storages = results.facts.get("storage", {})
    if looped := [name for name, facts in storages.items() if "loop_image" in facts]:
        found.append(
            f"Storage {phrases.listed(looped)} ran on a loop image, so its results include the "
            "file system under the image and do not stand for a device of its own."
        )
    return found


def method(results: Results) -> list[str]:
    context = results.context
    own = context.origin in ("live", "preview")
    paragraphs = [
        "Each trial ran on a fresh cluster. A round is one trial of every cell, in a random order "
        f"(seed {context.seed}) that keeps compared cells close together."
        if own
        else "pagesweep analysed these measurements but did not make them. It cannot vouch for "
        "their order, machine, builds or settings.",
        "A change is the geometric mean of cell over baseline, paired by round and host. A result "
        f"is equivalent if its interval lies within {phrases.margin(results)} of the baseline, "
        "else better or worse if the interval excludes zero, else inconclusive. A timeout "
        "has no interval, only a least ratio.",
        "The 95% intervals hold for all cells of one grid at once, but not across grids: where "
        "nothing differs, up to one grid in twenty shows a false better or worse. The largest of "
        "many gains or losses tends to be overstated.",
    ]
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
