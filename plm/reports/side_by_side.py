"""Several models in one table, as papers print them: what it holds, whatever its format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from plm.reports import noise
from plm.results import Coefficient, ModelDocument

Cell = Coefficient | str | int | float | None
Rows = dict[str, list[Cell]]


@dataclass(frozen=True)
class SideBySide:
    """Each row has a name, and a cell for each model."""

    headings: Sequence[str | None]
    responses: Rows
    coefficients: Rows
    other_terms: Rows
    facts: Rows

    @classmethod
    def of(cls, models: Sequence[ModelDocument], headings: Sequence[str | None]) -> "SideBySide":
        def rows(cells: Callable[[ModelDocument], Iterator[tuple[str, Cell]]]) -> Rows:
            own = [dict(cells(model)) for model in models]
            names = dict.fromkeys(name for each in own for name in each)
            found = {name: [each.get(name) for each in own] for name in names}
            return {name: row for name, row in found.items() if any(c is not None for c in row)}

        return cls(headings, *map(rows, (_response, _coefficients, _other_terms, _facts)))


def _response(model: ModelDocument) -> Iterator[tuple[str, Cell]]:
    yield "Response", model.response


def _coefficients(model: ModelDocument) -> Iterator[tuple[str, Cell]]:
    seen: set[str] = set()
    for each in model.coefficients:
        name = each.name
        while name in seen:  # A column can have the name of another's level.
            name += "'"
        seen.add(name)
        yield name, each


def _other_terms(model: ModelDocument) -> Iterator[tuple[str, Cell]]:
    for smooth in model.smooths:
        yield f"{smooth.name}, edf", smooth.edf
    for absorbed in model.absorbed:
        yield f"{absorbed.name} fixed effects", "Yes"
    for random in model.random_effects:
        yield f"{random.name}, sd", random.sd
    for stage in model.instruments.first_stage if model.instruments else ():
        yield f"{stage.name}, first-stage F", stage.f.statistic


def _facts(model: ModelDocument) -> Iterator[tuple[str, Cell]]:
    level = model.options.get("quantile")
    family = f"{model.family} {level:g}" if isinstance(level, float) else model.family
    yield "Family", f"{family}, {model.options['penalty']}" if model.path else family
    has_errors = any(each.std_error is not None for each in model.coefficients)
    yield "Std. errors", noise.errors_in_brief(model) if has_errors else None
    yield "Clusters", model.noise.clusters if model.noise else None
    yield "Observations", model.n
    yield "R²", model.metrics.r2
    yield "Adjusted R²", model.metrics.adj_r2
    yield "Log-likelihood", model.metrics.log_likelihood
