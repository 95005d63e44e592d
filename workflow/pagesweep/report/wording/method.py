"""How the results came about, and how to read and repeat them."""

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import NEWEST_METHOD
from pagesweep.core.grids import grouped
from pagesweep.core.units import show_time
from pagesweep.core.warnings import UNSTEADY
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.deciding.statements import statements_by_cell
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.labels import joined, listed
from pagesweep.tables.rows import Value

_NOT_OURS = "pagesweep analysed these measurements but did not make them."
_MODELS = (
    "A model divides data, caches, checkpoint distance and run by its factor; the sizes and "
    "settings shown are its own. It keeps the images and misses for a transaction, but not tree "
    "depth, plans, or what fits in the CPU's and the device's caches."
)
_MODELS_IN_BRIEF = (
    "A model divides data, caches and run by its factor, and the settings shown are its own; it "
    "does not keep tree depth, plans, or what fits in the hardware's caches."
)
_APART = {
    "room": "two servers did not fit",
    "carry_over": "one variant's turn affected the next one's",
    "writeback": "the kernel would write one variant's pages in another's turn",
}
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
    variants = {words.variant(cell, words.VARIANT) for cell in cells}
    if context.sequential:
        most = max((trial.round for each in results.trials.values() for trial in each), default=0)
        rounds = f"up to {labels.count(most, 'round')}"
    else:
        rounds = labels.count(
            context.rounds or len({v.round for v in results.read(Value)}), "round"
        )
    text = joined(labels.count(len(variants), "variant"), labels.count(len(cells), "cell"), rounds)
    origin = f" ({_ORIGINS[context.origin]})" if _ORIGINS[context.origin] else ""
    modelled = f" This is {models(results)}." if models(results) else ""
    baseline = words.in_a_sentence(CellColumns.of(context.baseline), context.baseline, ", ")
    margin = labels.margin(context.margin)
    return f"{text}{origin}. Baseline: {baseline}. Margin: {margin}.{modelled}"


def models(results: Results) -> str:
    """`a 1:500 model of writes at scale 7500`, if it has any."""

    def subject(cell: CellColumns) -> str:
        return words.in_words(cell, ["workload"]) + (
            f" at scale {cell.scale}" if cell.scale else ""
        )

    by_factor = grouped(results.cells, lambda cell: cell.value("shrink"))
    found = [
        words.modelled(cells[0], listed(list(dict.fromkeys(map(subject, cells))), 4))
        for factor, cells in by_factor.items()
        if factor
    ]
    return "; and ".join(found)


def reading(results: Results) -> str:
    return (
        "Changes are against the baseline, with 95% intervals in brackets. A result is better, "
        f"worse, within {phrases.margin(results)}, or not known if the data cannot tell."
    )


def repetition(results: Results) -> str:
    if not results.context.lock_yaml or not results.is_measured_here:
        return ""
    return "To repeat it: pagesweep run, with the study file at the end of report.html."


def in_brief(results: Results) -> str:
    parts = (
        ["Method:", *_conduct(results, in_full=False)] if results.is_measured_here else [_NOT_OURS]
    )
    if results.is_measured_here and "data_block_kb" in results.varying_anywhere:
        parts.append(
            "Block-counted settings were held equal in bytes; planner and vacuum costs were not."
            if results.context.pin_settings
            else "Block-counted settings were left to move with the page size."
        )
    parts.append(
        "The 95% intervals of the main results hold all at once, and any other for its grid."
    )
    if any(cell.value("shrink") for cell in results.cells):
        parts.append(_MODELS_IN_BRIEF)
    if results.tpch:
        parts.append(f"What is {labels.TPCH} is not comparable with official results.")
    if results.tpcc:
        parts.append(f"What is {labels.TPCC} is not comparable with official results.")
    return " ".join(parts)


def _conduct(results: Results, *, in_full: bool = True) -> list[str]:
    """How the trials ran, in short sentences: their start, turns, CPUs, binaries and rounds."""
    context = results.context

    def those(workloads: list[str]) -> str:
        return "" if workloads == results.workloads else f" in {listed(workloads, 4)}"

    found = ["Each trial ran on a fresh cluster."]
    if warmed := [
        name
        for name in results.workloads
        if results.fact(name, "method") not in ([], ["1"])
        and results.fact(name, "start") != ["cold"]
    ]:
        methods = {number for name in warmed for number in results.fact(name, "method")}
        earlier = "" if methods == {str(NEWEST_METHOD)} else ", by an earlier release's procedure"
        groups = [group for group in doubts(results).groups() if group.code in UNSTEADY]
        warned = {cell.workload for group in groups for cell in group.cells}
        unsteady = [name for name in warmed if name in warned]
        done = "warmed up" if unsteady else "brought to a steady state"
        found = [f"Each trial had a cluster of its own, {done} first{those(warmed)}{earlier}."]
        if unsteady:
            found.append(f"That did not ensure a steady state{those(unsteady)}.")
    if shared := [name for name in results.workloads if results.fact(name, "shared_server")]:
        found.append(f"But points that only read shared one for a round{those(shared)}.")
    if turns := [name for name in results.workloads if results.fact(name, "alternate") == ["true"]]:
        found.append(f"Variants were up together and took short random turns{those(turns)}.")
    if in_full and any(results.fact(name, "own_time") for name in turns):
        found.append("Between turns a server was stopped, and a preloaded library held its clock.")
    if in_full and statements_by_cell(results):
        found.append("A library in the server timed each statement.")
    for cause, words_for_it in _APART.items():
        if apart := [name for name in results.workloads if cause in results.fact(name, "apart")]:
            found.append(f"Turns were given up{those(apart)}: {words_for_it}.")
    if turns != results.workloads:
        found.append(f"{'Other trials' if turns else 'Trials'} ran one at a time, in random order.")
    pins = grouped(results.workloads, lambda name: _pinning(results, name))
    if list(pins) == [""]:
        found.append("No CPUs were pinned.")
    else:
        parts = (f"{cpus}{those(workloads)}" for cpus, workloads in pins.items() if cpus)
        found.append(f"Pinned: {'; '.join(parts)}.")
    if in_full and results.shuffled:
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
    paragraphs = [
        f"{' '.join(_conduct(results))} A round is one trial of every cell, in a random order "
        f"(seed {context.seed}) that keeps compared cells close together."
        if results.is_measured_here
        else f"{_NOT_OURS} It cannot vouch for their order, machine, builds or settings.",
        "A change is the geometric mean of cell over baseline, paired by round and host; the "
        "values that it goes from and to are geometric means of those same rounds. A result is "
        f"within {phrases.margin(results)} if all of its interval is, else better or worse if the "
        "interval excludes zero, else not known. A timeout has no interval, only a least ratio.",
        "The answer rests on the scorecard, whose 95% intervals hold for all main results at "
        "once. Any other interval holds for all cells of one grid at once, but not across grids: "
        "where nothing differs, up to one grid in twenty shows a false better or worse. The "
        "largest of many gains or losses tends to be overstated.",
    ]
    found = ((name, results.fact(name, "carry_over")) for name in results.workloads)
    if effects := [f"{effect[0]} in {name}" for name, effect in found if effect]:
        paragraphs.append(
            "What a variant leaves for the next turn would pull its ratio toward 1. The largest "
            f"effect of who went before, against the baseline's, was {'; '.join(effects)}."
        )
    if context.budget and context.spent is not None:
        spent, budget = show_time(context.spent), show_time(context.budget)
        paragraphs.append(f"The study has used {spent} of its budget of {budget}.")
    if context.set_aside:
        paragraphs.append(f"Not used as given: {' '.join(context.set_aside)}")
    if results.is_measured_here:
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
    if any(cell.value("shrink") for cell in results.cells):
        paragraphs.append(_MODELS)
    if any(cell.value("page_costs") == "scaled" for cell in results.cells):
        paragraphs.append(
            "With page_costs=scaled, both of the planner's page costs are multiplied by the page "
            "size over 8 kB."
        )
    if results.tpch:
        paragraphs.append(
            f"The analytical queries are {labels.TPCH}. Their results are not comparable with "
            "official TPC-H results."
        )
    if results.tpcc:
        paragraphs.append(
            f"Order entry is {labels.TPCC}, with no think time; its tps counts all five "
            "transactions. Its results are not comparable with official TPC-C results."
        )
    return paragraphs
