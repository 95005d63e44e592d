"""The `pagesweep` command. Heavy imports wait until a command needs them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS
from pagesweep.version import __version__

if TYPE_CHECKING:
    from pagesweep.study.plan import Plan

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

OWN_STUDY = Path("study.yaml")
StudyFile = Annotated[
    Path | None, typer.Argument(help="Default: study.yaml if it is here, else the default study.")
]
StudyName = Annotated[str, typer.Option(help="Results go to results/<study>/.")]
Figures = Annotated[bool, typer.Option(help="Draw the figures.")]
Margin = Annotated[str | None, typer.Option(help="A difference inside this counts as none: 2%.")]
BaselineOption = Annotated[
    list[str] | None, typer.Option(help="A cell column and the baseline's value: data_block_kb=4.")
]
Config = Annotated[
    list[str] | None,
    typer.Option("--config", "-C", metavar="KEY=VALUE", help="Replaces a key, as for `run`."),
]
# `--config a=1 b=2`, as Snakemake takes it, leaves the later pairs as arguments.
StudyWords = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[STUDY]", help="Default: study.yaml if it is here, else the default study."
    ),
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


def _plan(words: list[str] | Path | None, config: list[str] | None) -> "Plan":
    from pagesweep.study.load import load_plan

    files = [str(word) for word in (words if isinstance(words, list) else [words]) if word]
    overrides = {}
    if config:
        from pagesweep.run.engine import Arguments

        pairs = [word for word in files if "=" in word and not Path(word).exists()]
        files = [word for word in files if word not in pairs]
        overrides = Arguments(["--config", *config, *pairs]).config
    if len(files) > 1:
        raise PagesweepError(f"Name one study, not {' and '.join(files)}. Keys go after --config.")
    return load_plan(_chosen(Path(files[0]) if files else None), overrides)


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY] [SNAKEMAKE ARGUMENTS]")
    ] = None,
) -> None:
    """Run a study, or go on with it."""
    from pagesweep.commands import launch
    from pagesweep.run import engine, publish
    from pagesweep.study.load import load_plan

    engine.check_version()
    words = list(arguments or [])
    named = bool(words) and launch.is_study_file(words[0])
    study = _chosen(Path(words.pop(0)) if named else None)
    plan = load_plan(study, engine.Arguments(words).config)
    if status := launch.launch(study, words):
        raise typer.Exit(status)
    if launch.makes_report(words):
        advice = launch.next_command(study, words, plan.folder)
        print(publish.closing_words(plan.folder, advice))


@app.command()
def init(
    preset: Annotated[str | None, typer.Argument(help="A published study to repeat.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="The same shape, in minutes.")] = False,
    budget: Annotated[
        str | None, typer.Option(help="Size it for this machine and this time: 30m, 8h, 3d.")
    ] = None,
) -> None:
    """Write a commented study.yaml."""
    from pagesweep.sizing.studies import quick_study
    from pagesweep.study.presets import preset_text

    if quick and budget is not None:
        raise PagesweepError("--quick and --budget each choose the size. Keep one of the two.")
    if budget is not None:
        text, said = _sized(preset, budget)
    else:
        text, said = quick_study(preset) if preset and quick else (preset_text(preset), [])
    try:
        with OWN_STUDY.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise PagesweepError(f"{OWN_STUDY} is here already. Move it away first.") from None
    for sentence in said:
        print(sentence)
    print(f"Wrote {OWN_STUDY}. Read it; then `pagesweep check` and `pagesweep run`.")


def _sized(preset: str | None, budget: str) -> tuple[str, list[str]]:
    from pagesweep.core.units import parse_time
    from pagesweep.sizing.capacity import Room
    from pagesweep.sizing.studies import sized_study

    try:
        seconds = int(parse_time(budget))
    except ValueError as error:
        raise PagesweepError(f"--budget: {error}") from None
    if not 0 < seconds <= 100 * 86400:
        raise PagesweepError(f"--budget: {budget} is out of range. Use minutes, up to 100 days.")
    return sized_study(preset, seconds, Room.here())


@app.command()
def check(study: StudyWords = None, config: Config = None) -> None:
    """Validate the study and this machine, and estimate time and disk."""
    from pagesweep.schedule.checks import examine_study

    lines, problems = examine_study(_plan(study, config))
    print(*lines, sep="\n", flush=True)
    if len(problems) > 1:
        raise PagesweepError("\n- ".join([f"{len(problems)} problems:", *problems]))
    if problems:
        raise PagesweepError(problems[0])
    print("The study is valid, and this machine can run it.")


@app.command()
def status(study: StudyWords = None, config: Config = None) -> None:
    """Trials done, failed and to do, what is decided, and the time spent and left."""
    from pagesweep.commands.status import status_lines

    print(*status_lines(_plan(study, config)), sep="\n")


@app.command()
def preview(study: StudyWords = None, config: Config = None) -> None:
    """Tables and report from the trials finished so far."""
    from pagesweep.host.locks import machine
    from pagesweep.run import publish

    plan = _plan(study, config)
    with machine():  # between two trials, so that it disturbs none
        publish.tables(plan, plan.folder / "preview")
        _present(plan.folder / "preview", figures=False)


class _UpToDashes(TyperCommand):
    """Keeps what follows `--` apart, or it could be taken for the study file."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


@app.command(cls=_UpToDashes)
def shell(
    context: typer.Context,
    study: StudyWords = None,
    workload: Annotated[str | None, typer.Option(help="Needed if the study has several.")] = None,
    build: Annotated[
        str | None, typer.Option(help="A `name` under `postgres`. Default: the baseline's.")
    ] = None,
    data_block: Annotated[str | None, typer.Option(help="Default: the baseline's.")] = None,
    wal_block: Annotated[str | None, typer.Option(help="Default: the baseline's.")] = None,
    config: Config = None,
) -> None:
    """Start one cell on a copy of its data, and run psql against it, or the command after `--`."""
    from pagesweep.commands.shell import open_shell

    plan, command = _plan(study, config), context.meta["command"]
    raise typer.Exit(open_shell(plan, workload, build, data_block, wal_block, command))


@app.command()
def analyze(
    csv: Path,
    study: StudyName,
    figures: Figures = True,
    baseline: BaselineOption = None,
    margin: Margin = None,
    max_rounds: Annotated[
        int | None,
        typer.Option(
            help="Intervals and the column `settled` as under `rounds: auto` with this cap."
        ),
    ] = None,
) -> None:
    """Analyse a measurements.csv from anywhere."""
    from pagesweep.importers.external import analyze_csv

    choices = _choices(baseline, margin)
    _present(analyze_csv(csv, study, RESULTS, max_rounds=max_rounds, **choices), figures)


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
def compare(
    folders: Annotated[list[Path], typer.Argument(help="Two or more, each results/<study>.")],
    study: StudyName,
    figures: Figures = True,
) -> None:
    """Put finished studies side by side: their ratios, and what differed between them."""
    from pagesweep.report.compare import write_comparison

    folder = write_comparison(folders, study, RESULTS, figures=figures)
    print((folder / "summary.txt").read_text(encoding="utf-8"))
    print(f"Report: {folder / 'report.html'}")


@app.command()
def clean(study: StudyFile = None) -> None:
    """Free the cache, and the scratch that a crash left. Never removes a record."""
    from pagesweep.commands.clean import clean as clean_up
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
