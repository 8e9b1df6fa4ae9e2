"""The command line."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from slidetrial.errors import BAD_INPUT, InputError

app = typer.Typer(
    help="Run the validation study of a pathology model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file, or its folder.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
Cores = Annotated[int | None, typer.Option(min=1, help="How many cores to use; by default all.")]
Claim = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="AT_LEAST EXPECTED", help="The bound to show, and the true value that you expect."),
]


@app.command()
def demo(folder: Folder, cores: Cores = None) -> None:
    """Write a simulated study into DIR and run it."""
    from slidetrial.commands.demo import write_demo
    from slidetrial.commands.run import run_study

    raise typer.Exit(run_study(write_demo(folder, cores), cores=cores))


@app.command()
def example(
    name: Annotated[str, typer.Argument(help="mitosis or camelyon16.")],
    folder: Folder,
    data: Annotated[Path | None, typer.Option(help="A copy of the upstream repository.")] = None,
    cores: Cores = None,
) -> None:
    """Write a real public study into DIR and run it."""
    from slidetrial.commands.example import write_example
    from slidetrial.commands.run import run_study

    raise typer.Exit(run_study(write_example(name, folder, data), cores=cores))


@app.command()
def check(study: StudyFile) -> None:
    """Check every input, and run nothing."""
    from slidetrial.commands.check import check_study, describe

    print(describe(*check_study(study)))


@app.command()
def run(
    study: StudyFile,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STAGE]... [-- SNAKEMAKE FLAGS]", help="By default, all up to the report."),
    ] = None,
    cores: Cores = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run the stages again, without stored scores.")
    ] = False,
    profile: Annotated[str | None, typer.Option(help="A Snakemake profile.")] = None,
    conda: Annotated[bool, typer.Option("--conda", help="Run each rule in its conda environment.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 on an unmet criterion or claim, or an alarm.")
    ] = False,
) -> None:
    """Run a study. Results land in `results/` beside the study file."""
    from slidetrial.commands.run import run_study

    words = words or []
    end = next((n for n, word in enumerate(words) if word.startswith("-")), len(words))
    status = run_study(
        study,
        words[:end],
        cores=cores,
        force=force,
        profile=profile,
        conda=conda,
        strict=strict,
        flags=words[end:],
    )
    raise typer.Exit(status)


@app.command()
def plan(
    sensitivity: Claim = None,
    specificity: Claim = None,
    auroc: Claim = None,
    power: Annotated[float, typer.Option(help="The chance that the criterion passes.")] = 0.8,
    prevalence: Annotated[float | None, typer.Option(help="The clinic's, for a sequential study.")] = None,
    ratio: Annotated[float, typer.Option(help="Negatives for each positive, for an enriched AUROC.")] = 1.0,
) -> None:
    """How many patients a claim needs. Example: --sensitivity 0.90 0.96 --prevalence 0.01"""
    from slidetrial.commands.plan import describe_plan

    asked = {"sensitivity": sensitivity, "specificity": specificity, "auroc": auroc}
    print(describe_plan(asked, power, prevalence, ratio))


def main() -> None:
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
