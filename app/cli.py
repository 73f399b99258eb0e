"""The `plm` command. Each subcommand imports what it needs, so that the others start quickly."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from app import VERSION

if TYPE_CHECKING:
    from app.settings import Settings

_LOCAL = ("fit", "predict")


class _Commands(TyperGroup):
    """The flags of the local commands come from the core, so those are built only on use."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [*_LOCAL, *super().list_commands(ctx)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _LOCAL:
            return super().get_command(ctx, cmd_name)
        from app.local import commands

        return typer.main.get_group(commands).get_command(ctx, cmd_name)


cli = typer.Typer(
    cls=_Commands,
    help="Fit and serve partially linear models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"plm-service {VERSION}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@cli.command()
def serve(
    host: Annotated[str | None, typer.Option(help="By default PLM_HOST, or 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="By default PLM_PORT, or 8000.")] = None,
    workers: Annotated[int | None, typer.Option(help="By default PLM_WORKERS, or 1.")] = None,
) -> None:
    """Run the service. Other settings are PLM_* variables."""
    from app import server

    # Workers are new processes, and read their settings from the environment.
    flags = {"PLM_HOST": host, "PLM_PORT": port, "PLM_WORKERS": workers}
    os.environ.update({name: str(value) for name, value in flags.items() if value is not None})
    settings = _read_settings()
    if settings.is_exposed:
        _fail(
            f"Refusing to listen on {settings.host} with nothing to check who calls. Set "
            "PLM_API_KEYS to one or more bearer keys, or PLM_AUTH=gateway if something in front "
            "authenticates callers."
        )
    server.run(settings)


@cli.command()
def worker() -> None:
    """Run jobs, and serve nothing. Give it the service's PLM_* variables."""
    import asyncio

    from app.logs import capture_library_logs
    from app.services import Services
    from app.worker import work

    settings = _read_settings()
    if not settings.job_slots:
        _fail("PLM_JOB_SLOTS is 0, so this worker would run no job.")
    capture_library_logs()
    asyncio.run(work(Services.open(settings)))


@cli.command()
def paper(
    out: Annotated[Path, typer.Option(help="The folder for tables and figures.")] = Path("paper"),
    draws: Annotated[int, typer.Option(min=2, help="Samples for each curve and size.")] = 500,
    extra_draws: Annotated[
        int, typer.Option(min=2, help="How many of those `select` and `reml` are fitted to.")
    ] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the simulation.")] = 0,
    count_end_knots: Annotated[
        bool, typer.Option(help="Count both ends among the B-spline's 2 to 10 knots.")
    ] = False,
) -> None:
    """Run the article's experiments, on all cores."""
    from app.paper.estimators import estimators
    from app.paper.results import reproduce

    try:
        out.mkdir(parents=True, exist_ok=True)
        typer.echo(reproduce(out, estimators(count_end_knots), draws, extra_draws, seed))
    except OSError as error:
        _fail(f"Cannot write to {out}: {error.strerror}. Name another folder with --out.")
    typer.echo(f"\nThe tables and figures are in {out}.")


@cli.command()
def openapi() -> None:
    """Print the description of the API."""
    from app.http.openapi import as_file, describe
    from app.main import API

    sys.stdout.buffer.write(as_file(describe(API)).encode())


def _read_settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        _fail(
            "\n".join(
                "".join(f"PLM_{name}: ".upper() for name in item["loc"][:1]) + item["msg"]
                for item in error.errors()
            )
        )
    if settings.dask_scheduler and not find_spec("distributed"):
        _fail("PLM_DASK_SCHEDULER is set, but Dask is missing. Install the extra `dask`.")
    return settings


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(2)
