"""What each rule does. A job gets the run, and the name in its rule's wildcard."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path

from pagesweep import cache, progress
from pagesweep.build.fit import check_fit
from pagesweep.build.libraries import toolchain_for
from pagesweep.build.source import ensure_extension, ensure_source, pin
from pagesweep.build.toolchain import ensure_toolchain
from pagesweep.build.variant import ensure_build
from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS, write_atomically, write_json
from pagesweep.host.account import scratch_parent
from pagesweep.host.locks import locked, machine
from pagesweep.progress import say
from pagesweep.run import failures, measuring, publish
from pagesweep.run.derived import DERIVED, Seal
from pagesweep.run.failures import Failures
from pagesweep.run.inputs import write_inputs
from pagesweep.run.layout import BUILD_FACTS, Layout
from pagesweep.run.permissions import keep_private
from pagesweep.run.reproduction import write_reproduction
from pagesweep.run.state import Run
from pagesweep.run.supervision import Failed, supervised
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.spending import metered
from pagesweep.study.resolved import Resolutions
from pagesweep.trial import attempts
from pagesweep.trial.datasets import ensure_dataset
from pagesweep.trial.rehearsal import rehearse
from pagesweep.trial.stored import Stored


def fetch_source(run: Run, name: str, output: Path) -> None:
    plan = run.plan
    section = next(source.section for source in plan.sources if source.key == name)
    pinned = pin(section, Resolutions(plan.folder))
    check_fit(plan, pinned, ensure_source(pinned.stock))
    for extension in pinned.extensions:
        ensure_extension(extension)
    write_json(output, {"source": pinned.describe()})


def install_toolchain(run: Run, name: str, output: Path) -> None:
    variants = [v for v in run.plan.variants.values() if v.source.section.toolchain == name]
    needed = Costs(run.plan).missing_builds(variants)
    for section in {variant.source.key: variant.source.section for variant in needed}.values():
        toolchain_for(section)  # its libraries need the network too
    write_json(output, {"compiler": ensure_toolchain(name).describe() if needed else None})


def build_variant(run: Run, name: str, output: Path) -> None:
    variant = run.plan.variants[name]
    pinned = pin(variant.source.section, Resolutions(run.plan.folder))
    build = ensure_build(pinned, variant.data_block, variant.wal_block)
    write_json(output, {fact: getattr(build, fact) for fact in BUILD_FACTS})


def rehearse_workloads(run: Run, name: str, output: Path) -> None:
    """A mistake at the baseline ends the run. At another size, it may be that size's alone."""
    for cell in run.rehearsals[name]:
        at_baseline = cell == run.plan.baseline_of(cell)
        if Failures(run).unprepared(cell):
            if at_baseline:
                measuring.check_trials(run, name, output)
            continue
        try:
            if reason := rehearse(run.plan, cell, scratch_parent(node_local=run.on_cluster)):
                say(f"{cell.workload.name} cannot run on {cell.variant}: {reason}")
        except PagesweepError as error:
            if at_baseline:
                raise
            why = str(error).partition("\n")[0]
            say(f"Warning: {cell.workload.name} fails on {cell.variant}; the rest goes on. {why}")


def load_dataset(run: Run, name: str, output: Path) -> None:
    cell = Layout(run.plan).datasets[name]
    if Failures(run).unprepared(cell):
        return
    scratch = scratch_parent(node_local=run.on_cluster)
    if reason := ensure_dataset(run.plan, cell, scratch).unsupported:
        say(f"{cell.workload.name} cannot run on {cell.variant}: {reason}")


def generate_tpch(run: Run, name: str, output: Path) -> None:
    Layout(run.plan).shared_files[name].workload.prepare()


def fetch_record(run: Run, name: str, output: Path) -> None:
    if not attempts.restore(output):
        raise PagesweepError(f"{output} was not measured, since it or its baseline has failed.")


def lock_study(run: Run, name: str, output: Path) -> list[Path]:
    write_atomically(output, run.plan.lock_yaml())
    return write_inputs(run.plan, run.plan.folder)


def list_builds(run: Run, name: str, output: Path) -> None:
    publish.builds(run.plan)


def write_tables(run: Run, name: str, output: Path) -> None:
    with machine():
        publish.tables(run.plan, run.plan.folder, Failures(run).holes())


def check_results(run: Run, name: str, output: Path) -> None:
    with machine():
        publish.check_results(run.plan.folder)
    write_json(output, {})


def draw_figures(run: Run, name: str, output: Path) -> list[Path]:
    from pagesweep.report.figures import remove_figures

    seal, figures = Seal(run.plan, "draw_figures"), run.plan.folder / "figures"
    # Only what is missing or shows other data is drawn, so what cannot be trusted goes first.
    if not seal.read()[0]:
        remove_figures(run.plan.folder)
    for path in seal.changed():
        if path.parent == figures:
            path.unlink(missing_ok=True)
    with machine():
        drawn = publish.figures(run.plan.folder)
    # `snakemake --report` shows only what lies in an output.
    gallery = run.plan.folder / ".stamps/gallery"
    gallery.mkdir(exist_ok=True)
    return drawn + [shutil.copyfile(p, gallery / p.name) for p in drawn if p.suffix == ".png"]


def draw_figure(run: Run, name: str, output: Path) -> None:
    with machine():
        if output not in publish.figures(run.plan.folder):
            raise PagesweepError(f"There is no figure {name}. {output.parent}/index.md lists them.")


def write_report(run: Run, name: str, output: Path) -> list[Path]:
    with machine():
        publish.report(run.plan.folder)
    return write_reproduction(run.plan)


# A job returns the files that it has made besides its outputs, if any.
Job = Callable[[Run, str, Path], list[Path] | None]
# If one of these fails, the cells that need it are left out and the others go on.
_PREPARING: list[Job] = [build_variant, load_dataset, generate_tpch, measuring.screen_points]
_OTHERS: list[Job] = [
    measuring.begin_run,
    fetch_source,
    install_toolchain,
    rehearse_workloads,
    measuring.measure_batch,
    measuring.choose_sittings,
    measuring.collect_trials,
    measuring.check_trials,
    fetch_record,
    lock_study,
    list_builds,
    write_tables,
    check_results,
    draw_figures,
    draw_figure,
    write_report,
]
JOBS = {job.__name__: job for job in (*_PREPARING, *_OTHERS)}


def main(rule: str, log: str, output: str, *rest: str) -> int:
    name = rest[-1].partition("=")[2]  # the last word is `--`, or the rule's one wildcard
    what = f"{rule.replace('_', ' ')} {name}".strip()
    outputs = [Path(one) for one in (output, *rest[: rest.index("--")])]
    try:
        with supervised():
            progress.log_to(Path(log))
            run = Run.load(Path(log).relative_to(RESULTS).parts[0])
            try:
                _do(run, rule, name, outputs)
            except Exception as error:
                if JOBS[rule] not in _PREPARING:
                    raise
                failures.note(run, what, output, error, Path(log))
    except Failed:
        return 1
    except Exception as error:
        cause = failures.explain(error, Path(log))
        say(f"Error: {cause}" if rule == "begin_run" else f"Error in {what}: {cause}", kind="error")
        if rule != "begin_run":
            say(f"Log: {log}", kind="error")
        return 1
    return 0


def _do(run: Run, rule: str, name: str, outputs: list[Path]) -> None:
    seal = Seal(run.plan, rule)
    basis = seal.basis(Stored(run.plan)) if rule in DERIVED else None
    progress.tell("job", rule=rule)
    keep_private(run.plan.folder)
    with contextlib.ExitStack() as stack:
        stack.callback(keep_private, run.plan.folder)
        if run.busy and rule != "begin_run":
            stack.enter_context(locked(cache.in_use_lock(), shared=True))
            stack.enter_context(metered(run.plan, None if run.on_cluster else run.began))
        more = JOBS[rule](run, name, outputs[0]) or []
    if basis:
        seal.write(basis, [*outputs, *more])
