"""The linear coefficients in the caller's terms, with their tests and intervals."""

import numpy as np
from scipy.special import ndtr, stdtr

from plm.arrays import Floats, Ints
from plm.inference.fitted import Fitted
from plm.inference.uncertainty import Uncertainty
from plm.results import Coefficient, figure
from plm.spec.spec import Spec


def in_caller_terms(spec: Spec, fitted: Fitted, theta: Floats) -> tuple[list[str], Floats]:
    """The reported coefficients' names, and their values at parameters (K, or K × r)."""
    predictor, coding = fitted.predictor, fitted.coding
    design = predictor.design
    shown = slice(int(bool(coding.absorbed)), None)  # Absorbed effects hold the intercept.
    names = [
        label + name for label in fitted.predictor_labels(spec) for name in coding.names[shown]
    ]
    values = [
        design.linear.in_caller_units(layout.linear(design, theta[span]))[coding.kept[shown]]
        for layout, span in zip(predictor.layouts, predictor.spans, strict=True)
    ]
    extra = theta[predictor.spans[-1].stop :]
    return fitted.family.reported(names, np.concatenate(values), extra, fitted.classes(spec))


def coefficients(
    spec: Spec, fitted: Fitted, polished: Floats | None, unseen: Ints
) -> list[Coefficient]:
    """`unseen` are the linear columns that get no error."""
    names, estimates = in_caller_terms(spec, fitted, fitted.predictor.theta)
    if polished is not None:
        estimates = polished[fitted.coding.kept]
    if fitted.uncertainty is None or spec.is_penalised:
        return list(map(Coefficient, names, estimates.tolist()))
    errors = np.linalg.norm(in_caller_terms(spec, fitted, fitted.uncertainty.root)[1], axis=1)
    if len(unseen):
        blind = {
            fitted.coding.names[at] for at in np.flatnonzero(np.isin(fitted.coding.kept, unseen))
        }
        labelled = {label + name for label in fitted.predictor_labels(spec) for name in blind}
        errors[[name in labelled for name in names]] = np.nan
    return with_tests(names, estimates, errors, fitted.uncertainty)


def with_tests(
    names: list[str], estimates: Floats, errors: Floats, uncertainty: Uncertainty
) -> list[Coefficient]:
    """Each estimate with its standard error, its t or z test and its 95% interval."""
    statistics = np.divide(estimates, errors, out=np.full(len(errors), np.nan), where=errors > 0)
    df, below = uncertainty.df, -np.abs(statistics)
    tails = ndtr(below) if df is None else stdtr(df, below)
    margins = uncertainty.critical(0.95) * errors
    table = np.column_stack(
        [errors, statistics, 2 * tails, estimates - margins, estimates + margins]
    )
    return [
        Coefficient(name, value, *map(figure, row))
        for name, value, row in zip(names, estimates.tolist(), table.tolist(), strict=True)
    ]
