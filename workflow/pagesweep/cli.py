"""The `pagesweep` command. Heavy imports wait until a command needs them."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS
from pagesweep.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

OWN_STUDY = Path("study.yaml")
StudyFile = Annotated[
    Path | None, typer.Argument(help="Default: study.yaml if it is here, else the default study.")
]
StudyName = Annotated[str, typer.Option(help="Results go to results/<study>/.")]
Figures = Annotated[bool, typer.Option(help="Draw the figures.")]
Margin = Annotated[str | None, typer.Option(help="A difference inside this is equivalent: 2%.")]
BaselineOption = Annotated[
    list[str] | None, typer.Option(help="A cell column and the baseline's value: data_block_kb=4.")
]


def _version(asked: bool) -> None:
    if asked:
        print(f"pagesweep {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    """What another PostgreSQL data or WAL page size would gain or cost on this hardware."""


def _chosen(given: Path | None) -> Path:
    from pagesweep.study.load import default_study

    return given or (OWN_STUDY if OWN_STUDY.exists() else default_study())


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY] [SNAKEMAKE ARGUMENTS]")
    ] = None,
) -> None:
    """Run a study, or go on with it."""
    from pagesweep.run import engine, launch, publish
    from pagesweep.study.load import load_plan

    engine.check_version()
    words = list(arguments or [])
    named = bool(words) and launch.is_study_file(words[0])
    study = _chosen(Path(words.pop(0)) if named else None)
    plan = load_plan(study, engine.Arguments(words).config)
    if status := launch.launch(study, words):
        raise typer.Exit(status)
    if launch.makes_report(words):
        print(publish.closing_words(plan.folder))


@app.command()
def init(
    preset: Annotated[str | None, typer.Argument(help="A published study to repeat.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="The same shape, in minutes.")] = False,
) -> None:
    """Write a commented study.yaml."""
    from pagesweep.study.presets import preset_text

    text, left_out = preset_text(preset, quick=quick)
    try:
        with OWN_STUDY.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise PagesweepError(f"{OWN_STUDY} is here already. Move it away first.") from None
    for sentence in left_out:
        print(sentence)
    print(f"Wrote {OWN_STUDY}. Read it; then `pagesweep check` and `pagesweep run`.")


@app.command()
def check(study: StudyFile = None) -> None:
    """Validate the study and this machine, and estimate time and disk."""
    from pagesweep.run import checks
    from pagesweep.run.forecast import forecast
    from pagesweep.run.layout import Layout
    from pagesweep.study.load import load_plan

    plan = load_plan(_chosen(study))
    (layout := Layout(plan)).check_size()
    ahead = forecast(plan, layout.unfinished())
    print(f"Study {plan.study.study}: {len(plan.cells):,} cells, {plan.study.most_rounds} rounds.")
    print(*ahead.lines(), sep="\n")
    for source in plan.sources:
        if sizes := [variant.sizes for variant in ahead.builds if variant.source == source]:
            print(f"To build of {source.name}:", *sorted(sizes, key=lambda one: (len(one), one)))
    if problems := checks.problems(ahead):
        raise PagesweepError("\n".join(problems))
    print("The study is valid, and this machine can run it.")


@app.command()
def status(study: StudyFile = None) -> None:
    """Trials done, failed and to do, and the time left."""
    from pagesweep.run.status import status_lines
    from pagesweep.study.load import load_plan

    print(*status_lines(load_plan(_chosen(study))), sep="\n")


@app.command()
def preview(study: StudyFile = None) -> None:
    """Tables and report from the trials finished so far."""
    from pagesweep.host.locks import machine
    from pagesweep.run import publish
    from pagesweep.study.load import load_plan

    plan = load_plan(_chosen(study))
    with machine():  # between two trials, so that it disturbs none
        publish.tables(plan, plan.folder / "preview")
        _present(plan.folder / "preview", figures=False)


@app.command()
def analyze(
    csv: Path,
    study: StudyName,
    figures: Figures = True,
    baseline: BaselineOption = None,
    margin: Margin = None,
) -> None:
    """Analyse a measurements.csv from anywhere."""
    from pagesweep.importers.external import analyze_csv

    _present(analyze_csv(csv, study, RESULTS, **_choices(baseline, margin)), figures)


@app.command("import")
def import_(
    folder: Path,
    study: StudyName,
    figures: Figures = True,
    baseline: BaselineOption = None,
    margin: Margin = None,
) -> None:
    """Analyse results in the pg-block-bench format."""
    from pagesweep.importers.external import import_folder

    _present(import_folder(folder, study, RESULTS, **_choices(baseline, margin)), figures)


@app.command()
def clean(study: StudyFile = None) -> None:
    """Free the cache, and the scratch that a crash left. Never removes a record."""
    from pagesweep.run.clean import clean as clean_up
    from pagesweep.study.load import load_plan

    storages = load_plan(_chosen(study)).study.storage
    print(*clean_up([spec for one in storages for spec in one.points()]), sep="\n")


def _choices(baseline: list[str] | None, margin: str | None) -> dict[str, Any]:
    from pagesweep.core.units import parse_share

    if any("=" not in pair for pair in baseline or []):
        raise PagesweepError("--baseline takes a column and a value, like data_block_kb=4.")
    chosen: dict[str, Any] = {}
    if baseline:
        chosen["baseline"] = dict(pair.split("=", 1) for pair in baseline)
    try:
        return chosen | ({"margin": parse_share(margin)} if margin else {})
    except ValueError as error:
        raise PagesweepError(f"--margin: {error}") from None


def _present(folder: Path, figures: bool) -> None:
    from pagesweep.run import publish

    if figures:
        publish.figures(folder)
    elif (folder / "figures").exists():
        from pagesweep.report.figures import remove_figures

        remove_figures(folder)  # they show the data that has just been replaced
    publish.report(folder)
    print(publish.closing_words(folder))


def main() -> None:
    try:
        app()
    except (PagesweepError, OSError) as error:
        sys.exit(f"Error: {error}")
