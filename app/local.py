"""`plm fit` and `plm predict`: the service's own tasks on local files, with no server."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, TaskProgressColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

import plm
from app.intake import Submission, TableForm
from app.intake.multipart import Upload
from app.models.tasks import fit_table
from app.predictions.tasks import KeyOptions, score
from app.streaming import Progress
from app.tables import ReadOptions
from app.tables.formats import ARROW, CSV, PARQUET
from plm.data.source import on_pass
from plm.errors import SpecError, quoted
from plm.spec.declared import describe_type
from plm.storage.export import new_origin, write_export

Command = TypeVar("Command", bound=Callable[..., None])

commands = typer.Typer(add_completion=False)

_FIT = TableForm(plm.Options)
_PREDICT = TableForm(plm.PredictOptions, KeyOptions)
_MEDIA_TYPES = {".parquet": PARQUET, ".arrow": ARROW}

_File = Annotated[
    Path,
    typer.Argument(
        help="A table in any format that the service reads, or - for standard input.",
        exists=True,
        dir_okay=False,
        allow_dash=True,
    ),
]


def _with_options_of(form: TableForm) -> Callable[[Command], Command]:
    """Give a command's `**options` a flag for each field. Its text is read as a form's would be."""

    def declare(command: Command) -> Command:
        signature = inspect.signature(command)
        *parameters, _ = signature.parameters.values()
        for name, field in form.fields.items():
            if name in signature.parameters:
                continue
            is_switch = field.annotation is bool
            takes = "" if is_switch else f" Takes {describe_type(field.annotation)}."
            flag = typer.Option(
                # Messages spell an option with underscores, so that spelling works too.
                *dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]),
                help=escape(f"{field.description}{takes}"),
                metavar="" if is_switch else "VALUE",
                rich_help_panel="Reading the table" if name in ReadOptions.model_fields else None,
            )
            kind: Any = bool | None if is_switch else list[str] | None
            parameters.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind, flag],
                )
            )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return command

    return declare


@commands.command()
@_with_options_of(_FIT)
def fit(
    file: _File,
    formula: Annotated[str | None, typer.Argument(help="Such as 'y ~ a + s(t)'.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Save the model here.", dir_okay=False)
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write the HTML report here.", dir_okay=False)
    ] = None,
    **options: Any,
) -> None:
    """Fit a model to a file, and print its summary."""
    with _refusals(), _progress("Fitting") as progress:
        _check_outputs([file], [output, report])
        submission = _submission(_FIT, file, options | {"formula": formula and [formula]})
        model, diagnostics, data_sha256 = fit_table(submission, progress)
        if output:
            origin = new_origin(model.spec.options.seed, data_sha256, submission.read_as)
            output.write_bytes(write_export(origin, model.to_state(), diagnostics))
        if report:
            model.report(report)
    for each in submission.read_as.left_out if submission.read_as else ():
        row = "" if each.row is None else f" row {each.row}"
        typer.echo(f"Left out{row}. {each.reason}", err=True)
    typer.echo(model.summary().rstrip())


@commands.command()
@_with_options_of(_PREDICT)
def predict(
    model: Annotated[
        Path, typer.Argument(help="A saved or exported model.", exists=True, dir_okay=False)
    ],
    file: _File,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            help="Write here, not to standard output. A name may end in .parquet or .arrow.",
            dir_okay=False,
        ),
    ] = None,
    **options: Any,
) -> None:
    """Write a model's predictions for a file, as CSV."""
    with _refusals(), _progress("Predicting"):
        _check_outputs([model, file], [output])
        media_type = _MEDIA_TYPES.get(output.suffix.lower(), CSV) if output else CSV
        reply = score(plm.load(model), "", _submission(_PREDICT, file, options), media_type)
        assert isinstance(reply.content, bytes)
        if output:
            output.write_bytes(reply.content)
    if not output:
        typer.echo(reply.content, nl=False)
    for column, count in {"skipped": reply.skipped, "extrapolated": reply.extrapolated}.items():
        if count:
            typer.echo(f"{count:,} of {reply.rows:,} rows are marked as {column}.", err=True)


def _submission(form: TableForm, file: Path, options: dict[str, Any]) -> Submission:
    texts = [
        (name, text)
        for name, given in options.items()
        for text in (["true"] if given is True else given or ())
    ]
    choices = form.read(b"", texts)
    content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    return Submission(choices, Upload(content, filename=file.name))


def _check_outputs(inputs: list[Path], outputs: list[Path | None]) -> None:
    """Before the work, which may be long."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise SpecError("invalid_option", f"{quoted(path)} is named twice. Write elsewhere.")
        if not path.parent.is_dir():
            raise SpecError("invalid_option", f"There is no folder {quoted(path.parent)}.")
        taken.add(path.resolve())


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (plm.PlmError, OSError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None


@contextmanager
def _progress(doing: str) -> Iterator[Progress]:
    """A bar on a terminal, which pulses until the work knows how far it has come."""
    console = Console(stderr=True)
    columns = doing, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=None)
        progress = Progress(lambda fraction: bar.update(task, total=1, completed=fraction))
        earlier = on_pass.set(partial(progress.advance, 1))
        try:
            yield progress
        finally:
            on_pass.reset(earlier)
