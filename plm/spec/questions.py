"""The options of what a fitted model can be asked: effects, tests, its covariance and tables."""

from typing import Annotated, Literal

from pydantic import Field

from plm import limits
from plm.errors import SpecError
from plm.spec.declared import Declared, Items, as_list, option

TableFormat = Literal["text", "markdown", "latex", "csv"]
_Pair = Annotated[Items[float | str | bool], Field(min_length=2, max_length=2)]


def _check_count(name: str, given: str | tuple[str, ...] | None, least: int, most: int) -> None:
    if not least <= (count := len(as_list(given))) <= most:
        raise SpecError("invalid_option", f"`{name}` takes 1 to {most:,} items, not {count:,}.")


class EffectOptions(Declared):
    """What to change, and over which rows to average."""

    variable: str | Items[str] = Field(
        description="The column to change, or several in turn. A number gives its slope, and a "
        "category or a 0/1 column each level against the reference."
    )
    values: _Pair | None = option(
        "`[from, to]`: the effect of setting the column to `to` in place of `from`."
    )
    by: str | Items[str] | None = option("Columns whose groups each get their own average.")
    weights: str | None = option("A column of weights for the average. By default rows are equal.")

    def model_post_init(self, context: object) -> None:
        _check_count("variable", self.variable, 1, limits.CHANGES)
        _check_count("by", self.by, 0, limits.GROUPING_COLUMNS)
        if self.values and len(as_list(self.variable)) > 1:
            raise SpecError("conflicting_options", "`values` goes with one `variable`.")


class HypothesisOptions(Declared):
    hypothesis: str | Items[str] = Field(
        description="A linear restriction such as `a - 2*kind[b] = 0`, or a list to test jointly."
    )

    def model_post_init(self, context: object) -> None:
        _check_count("hypothesis", self.hypothesis, 1, limits.RESTRICTIONS)


class CovarianceOptions(Declared):
    name: str | Items[str] | None = option("Only these coefficients, in this order.")


class TableOptions(Declared):
    """How to print models side by side."""

    format: TableFormat = option("LaTeX needs the package booktabs.", "text")
    label: str | Items[str] | None = option("A heading for each model.")
    digits: int = option("Significant digits. CSV keeps them all.", 3, ge=1, le=15)
    stars: bool = option("Mark p below 0.1, 0.05 and 0.01. CSV has the p-values.", True)

    def headings(self, names: list[str | None]) -> list[str | None]:
        """`names` are those that the models have without `label`."""
        if not 1 <= len(names) <= limits.TABLE_MODELS:
            raise SpecError(
                "invalid_option",
                f"A table takes 1 to {limits.TABLE_MODELS} models, not {len(names):,}.",
            )
        labels = as_list(self.label)
        if labels and (len(labels) != len(names) or max(map(len, labels)) > 100):
            raise SpecError(
                "invalid_option",
                f"`label` needs a heading of at most 100 characters for each model: {len(names)}.",
            )
        return [*labels] or names
