"""What each rule does. A job gets the run, and the name in its rule's wildcard."""

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pagesweep import progress
from pagesweep.build.libraries import toolchain_for
from pagesweep.build.source import Pinned, ensure_extension, ensure_source, knows_setting, pin
from pagesweep.build.toolchain import ensure_toolchain
from pagesweep.build.variant import build_entry, ensure_build
from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS, write_atomically, write_json
from pagesweep.host.account import scratch_parent
from pagesweep.host.locks import machine
from pagesweep.keys.settings import NEWEST_KNOWN
from pagesweep.progress import say
from pagesweep.run import publish
from pagesweep.run.derived import DERIVED, Seal
from pagesweep.run.inputs import write_inputs
from pagesweep.run.layout import Layout
from pagesweep.run.measuring import measure_batch, measure_rounds, measure_trial
from pagesweep.run.shortcut import note_done
from pagesweep.run.state import Run
from pagesweep.run.supervision import Failed, reported, supervised
from pagesweep.schedule.forecast import forecast
from pagesweep.schedule.spending import metered
from pagesweep.study.cells import Variant
from pagesweep.study.resolved import Resolutions
from pagesweep.trial.datasets import dataset_entry, ensure_dataset, ensure_programs
from pagesweep.trial.rehearsal import rehearse


def fetch_source(run: Run, name: str, output: Path) -> None:
    plan = run.plan
    section = next(source.section for source in plan.sources if source.key == name)
    pinned = pin(section, Resolutions(plan.folder))
    # A stock release's settings were checked with the study file; its tree waits for a build.
    if not section.major or section.major > NEWEST_KNOWN or section.patches or section.contrib:
        tree = ensure_source(pinned)
        for place, setting, _ in plan.study.all_settings():
            if "." not in setting and not knows_setting(tree, setting):
                key = ".".join(map(str, place))
                raise PagesweepError(f"{key}: {section.label} has no such setting. Check its name.")
        for module in section.contrib:
            if not (tree / "contrib" / module).is_dir():
                raise PagesweepError(
                    f"postgres.contrib: {section.label} has no {module}. Remove it."
                )
    for extension in pinned.extensions:
        ensure_extension(extension)
    write_json(output, {"source": pinned.describe()})
    _note_cached(run, name, pinned)


def _note_cached(run: Run, source: str, pinned: Pinned) -> None:
    layout = Layout(run.plan)
    for name, variant in run.plan.variants.items():
        entry = build_entry(pinned, variant.data_block, variant.wal_block)
        if variant.source.key == source and entry.facts() is not None:
            note_done(Path(layout.stamp("build", name)), _build_facts(pinned, variant))
    for name, cell in layout.datasets.items():
        facts = dataset_entry(pinned, cell).facts() if cell.variant.source.key == source else None
        if facts is not None and not facts.get("unsupported"):
            note_done(Path(layout.stamp("dataset", name)), {})


def install_toolchain(run: Run, name: str, output: Path) -> None:
    variants = [v for v in run.plan.variants.values() if v.source.section.toolchain == name]
    needed = forecast(run.plan, [], variants).builds
    for section in {variant.source.key: variant.source.section for variant in needed}.values():
        toolchain_for(section)  # its libraries need the network too
    write_json(output, {"compiler": ensure_toolchain(name).describe() if needed else None})


def build_variant(run: Run, name: str, output: Path) -> None:
    variant = run.plan.variants[name]
    pinned = pin(variant.source.section, Resolutions(run.plan.folder))
    write_json(output, _build_facts(pinned, variant))


def _build_facts(pinned: Pinned, variant: Variant) -> dict[str, Any]:
    facts = asdict(ensure_build(pinned, variant.data_block, variant.wal_block))
    del facts["folder"]
    return facts


def rehearse_workloads(run: Run, name: str, output: Path) -> None:
    """A mistake at the baseline ends the run. At another size, it may be that size's alone."""
    for cell in run.rehearsals[name]:
        try:
            if reason := rehearse(run.plan, cell, scratch_parent(node_local=run.batched)):
                say(f"{cell.workload.name} cannot run on {cell.variant}: {reason}")
        except PagesweepError as error:
            if cell == run.plan.baseline_of(cell):
                raise
            why = str(error).partition("\n")[0]
            say(f"Warning: {cell.workload.name} fails on {cell.variant}; the rest goes on. {why}")
    write_json(output, {})


def load_dataset(run: Run, name: str, output: Path) -> None:
    cell = Layout(run.plan).datasets[name]
    scratch = scratch_parent(node_local=run.batched)
    try:
        if reason := ensure_dataset(ensure_programs(run.plan, cell), cell, scratch).unsupported:
            say(f"{cell.workload.name} cannot run on {cell.variant}: {reason}")
    except PagesweepError as error:
        if not run.open_cells:
            raise
        # One job measures all cells, and must not wait for this one. Its trials try again.
        say(f"Loading {cell.workload.name} for {cell.variant} failed: {error}", kind="detail")
    write_json(output, {})


def generate_files(run: Run, name: str, output: Path) -> None:
    Layout(run.plan).shared_files[name].workload.prepare()
    write_json(output, {})


def lock_study(run: Run, name: str, output: Path) -> list[Path]:
    write_atomically(output, run.plan.lock_yaml())
    return write_inputs(run.plan, run.plan.folder)


def list_builds(run: Run, name: str, output: Path) -> None:
    facts = Layout(run.plan).build_facts()
    publish.write_builds(output, [(run.plan.variants[k], one) for k, one in facts.items() if one])


def write_tables(run: Run, name: str, output: Path) -> None:
    with machine():
        publish.tables(run.plan, run.plan.folder)


def check_results(run: Run, name: str, output: Path) -> None:
    with machine():
        publish.check_results(run.plan.folder)
    write_json(output, {})


def draw_figures(run: Run, name: str, output: Path) -> list[Path]:
    from pagesweep.report.figures import remove_figures

    layout = Layout(run.plan)
    seal, figures = Seal(layout, "draw_figures"), run.plan.folder / "figures"
    # Only what is missing or shows other data is drawn, so what cannot be trusted goes first.
    if not seal.read()[0]:
        remove_figures(run.plan.folder)
    for path in seal.changed():
        if path.parent == figures:
            path.unlink(missing_ok=True)
    with machine():
        drawn = publish.figures(run.plan.folder)
    # `snakemake --report` shows only what lies in an output.
    gallery = Path(layout.stamps, "gallery")
    gallery.mkdir(exist_ok=True)
    return drawn + [shutil.copyfile(p, gallery / p.name) for p in drawn if p.suffix == ".png"]


def draw_figure(run: Run, name: str, output: Path) -> None:
    with machine():
        if output not in publish.figures(run.plan.folder):
            raise PagesweepError(f"There is no figure {name}. {output.parent}/index.md lists them.")


def write_report(run: Run, name: str, output: Path) -> None:
    with machine():
        publish.report(run.plan.folder)


# A job returns the files that it has made besides its outputs, if any.
JOBS: dict[str, Callable[[Run, str, Path], list[Path] | None]] = {
    "fetch_source": fetch_source,
    "install_toolchain": install_toolchain,
    "build_variant": build_variant,
    "rehearse_workloads": rehearse_workloads,
    "load_dataset": load_dataset,
    "generate_tpch": generate_files,
    "measure_oltp": measure_trial,
    "measure_olap": measure_trial,
    "measure_batch": measure_batch,
    "measure_rounds": measure_rounds,
    "lock_study": lock_study,
    "list_builds": list_builds,
    "write_tables": write_tables,
    "check_results": check_results,
    "draw_figures": draw_figures,
    "draw_figure": draw_figure,
    "write_report": write_report,
}


def main(rule: str, log: str, output: str, *rest: str) -> int:
    name = rest[-1].partition("=")[2]  # the last word is `--`, or the rule's one wildcard
    try:
        with supervised(), reported(f"{rule.replace('_', ' ')} {name}".strip(), Path(log)):
            run = Run.load(Path(log).relative_to(RESULTS).parts[0])
            seal = Seal(Layout(run.plan), rule)
            basis = seal.basis() if rule in DERIVED else None
            progress.tell("job", rule=rule)
            meter = metered(run.plan, after_gap=not run.batched)
            with meter if run.metered else contextlib.nullcontext():
                more = JOBS[rule](run, name, Path(output)) or []
            if basis:
                seal.write(basis, [*map(Path, (output, *rest[: rest.index("--")])), *more])
    except Failed:
        return 1
    return 0
