"""What callers get back. A figure that does not exist is `None`, never NaN."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plm.arrays import Array, Floats, Ints
from plm.frames import Backend, FrameKind

Figure = float | None
Points = list[float] | list[str]
"""Values of one variable in the caller's units: numbers, or ISO 8601 dates or times."""


def figure(value: Any) -> Figure:
    return float(value) if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class Note:
    """A warning or a finding."""

    code: str
    message: str


@dataclass(frozen=True)
class Coefficient:
    """An estimate with its 95% interval. A shrunken coefficient has the estimate alone."""

    name: str
    estimate: float
    std_error: Figure = None
    statistic: Figure = None
    p_value: Figure = None
    ci_low: Figure = None
    ci_high: Figure = None


@dataclass(frozen=True)
class Grid:
    """ĝ at a list of points. For a joint smooth, each item of `z` holds a point's coordinates."""

    z: Points | list[list[float | str]]
    g: list[float]
    lower: list[Figure]
    upper: list[Figure]
    simultaneous_lower: list[Figure]
    simultaneous_upper: list[Figure]
    extrapolated: list[bool]
    derivative: list[float] | None = None
    derivative_lower: list[Figure] | None = None
    derivative_upper: list[Figure] | None = None


@dataclass(frozen=True)
class Trial:
    """One candidate of the search. `weight` is its share in the band, or in `reml`'s average."""

    k: int
    score: Figure
    placement: str
    sigma: Figure = None
    weight: float = 0.0


@dataclass(frozen=True)
class FunctionAxis:
    """From a variable z to its place u in [0, 1]. Dates count in days since 1970, times in hours.

    With v = (z − low)/(high − low), u is v, or its fractional part if `cyclic`. With `strength`
    and `at`, u is asinh(strength·(v − at)), scaled to run from 0 at v = 0 to 1 at v = 1.
    """

    low: float
    high: float
    strength: Figure
    at: Figure
    cells: int
    cyclic: bool
    reach: list[float]
    """The lowest and the highest z at which ĝ is estimated."""


@dataclass(frozen=True)
class SmoothFunction:
    """ĝ exactly, as a function of the places.

    `spline`: the coefficients of uniform cubic B-splines, `cells` + 3 on each axis.
    `gaussians`: those of 1, of each v, and of Gaussians with these `centers` and `widths`, each
    interpolated linearly between the `cells` + 1 nodes of each axis.
    """

    form: str
    axes: list[FunctionAxis]
    coefficients: list[float]
    centers: list[list[float]]
    widths: list[float]


@dataclass(frozen=True)
class SmoothDocument:
    """A fitted curve or surface. `function` is ĝ itself; the centres are the leading candidate's.

    `rejected` holds the candidates that scored better and were passed over: the data do not pin
    them down everywhere, or they are far larger and only just better.
    """

    name: str
    variables: list[str]
    basis: str
    k: int
    placement: str
    centers: Points | list[list[float | str]]
    sigma: Figure
    widths: list[float]
    gamma: list[float]
    offset: float
    slopes: list[float]
    edf: float
    grid: Grid
    selection: list[Trial]
    rejected: list[Trial]
    function: SmoothFunction | None = None


@dataclass(frozen=True)
class Metrics:
    """Errors of fit, on the scale of the formula's left side."""

    mae: Figure = None
    rmse: Figure = None
    rss: Figure = None
    r2: Figure = None
    adj_r2: Figure = None
    aic: Figure = None
    aicc: Figure = None
    bic: Figure = None
    gcv: Figure = None
    sigma: Figure = None
    f_statistic: Figure = None
    f_p_value: Figure = None
    deviance: Figure = None
    null_deviance: Figure = None
    log_loss: Figure = None
    accuracy: Figure = None
    cv_mae: Figure = None
    cv_log_loss: Figure = None
    log_likelihood: Figure = None
    pinball_loss: Figure = None
    share_below: Figure = None
    """For a quantile: the share of the rows that are at or below their prediction."""
    cv_deviance: Figure = None
    cv_pinball_loss: Figure = None


@dataclass(frozen=True)
class PenaltyPath:
    """The penalty that was used and, where cross-validation chose it, the path it came from."""

    alpha: float
    l1_ratio: float
    alphas: list[float]
    cv_error: list[float]
    coefficients: dict[str, list[float]]


@dataclass(frozen=True)
class Descent:
    """A run of gradient descent: J = RSS/2n at up to 1,000 of its steps."""

    learning_rate: float
    iterations: int
    steps: list[int]
    cost_history: list[float]


@dataclass(frozen=True)
class Noise:
    """The errors that were used, and the noise that was found. `None` is: not found.

    `cov` is `classical`, `hc`, `cluster` or `hac` under `cov=auto`, and otherwise the one asked
    for. Noise at neighbouring values of `along` is correlated by `rho`, and that of rows with the
    same value by `icc`. `dispersion` is the variance over the family's. `variance_follows` names
    what the variance changes with, and `reweighted` says that `reml` weighted the rows by it.
    """

    cov: str
    clusters: int | None = None
    lags: int | None = None
    along: str | None = None
    rho: Figure = None
    icc: Figure = None
    dispersion: Figure = None
    variance_follows: list[str] = field(default_factory=list)
    reweighted: bool = False


@dataclass(frozen=True)
class Test:
    """A test statistic, or the reason why the test does not apply."""

    statistic: Figure = None
    p_value: Figure = None
    df: list[float] | None = None
    reason: str | None = None


@dataclass(frozen=True)
class AbsorbedEffect:
    """A factor whose effects are absorbed, and how many of its levels have one."""

    name: str
    levels: int


@dataclass(frozen=True)
class RandomEffect:
    """The standard deviation of a random intercept or slope, on the scale of the link."""

    name: str
    sd: Figure
    levels: int


@dataclass(frozen=True)
class FirstStageDocument:
    """How strongly the instruments move one endogenous column. Below 10, `effective_f` is weak."""

    name: str
    f: Test
    effective_f: Figure


@dataclass(frozen=True)
class InstrumentsDocument:
    """Tests of the instruments, under the model's kind of errors.

    With one endogenous column, `anderson_rubin` lists the intervals of its 95% set, which holds
    however weak the instruments are. `None` is an open end, and no interval is an empty set.
    """

    first_stage: list[FirstStageDocument]
    overidentification: Test
    endogeneity: Test
    anderson_rubin: list[list[Figure]] | None


@dataclass(frozen=True)
class ModelDocument:
    """Everything that a fit reports."""

    formula: str
    response: str
    method: str
    family: str
    cov: str
    options: dict[str, Any]
    n: int
    n_dropped: int
    edf: float
    df_residual: float
    levels: list[str] | None
    reference_levels: dict[str, str]
    coefficients: list[Coefficient]
    smooths: list[SmoothDocument]
    metrics: Metrics
    path: PenaltyPath | None
    descent: Descent | None
    warnings: list[Note]
    noise: Noise | None = None
    family_parameters: dict[str, float] = field(default_factory=dict)
    """Given or estimated: `theta`, `shape`, `power` and `dispersion`, or `nu` and `sigma`."""
    absorbed: list[AbsorbedEffect] = field(default_factory=list)
    random_effects: list[RandomEffect] = field(default_factory=list)
    instruments: InstrumentsDocument | None = None


@dataclass(frozen=True)
class Skipped:
    """A row that got no prediction."""

    row: int
    reason: str


@dataclass
class Prediction:
    """One value for each input row. A skipped row holds NaN, or `None` in place of a label."""

    predictions: Array
    extrapolated: Ints
    skipped: list[Skipped]
    lower: Floats | None = None
    upper: Floats | None = None
    terms: dict[str, Floats] | None = None
    probabilities: dict[str, Floats] | None = None
    metrics: Metrics | None = None
    quantiles: dict[str, Floats] | None = None
    # Not a field. It is set only for a caller who gave a data frame.
    frame_kind = FrameKind()

    def columns(self) -> dict[str, Array]:
        """As flat, named columns, each with a value for every input row."""
        columns = {"predictions": self.predictions}
        if self.lower is not None and self.upper is not None:
            columns |= {"lower": self.lower, "upper": self.upper}
        for label, values in (self.probabilities or {}).items():
            columns[f"probabilities[{label}]"] = values
        for level, values in (self.quantiles or {}).items():
            columns[f"quantiles[{level}]"] = values
        for term, values in (self.terms or {}).items():
            columns[f"terms[{term}]"] = values
        columns["extrapolated"] = np.zeros(len(self.predictions), dtype=bool)
        columns["extrapolated"][self.extrapolated] = True
        return columns

    def to_frame(self, backend: Backend | None = None) -> Any:
        """The columns of the service's CSV, in a data frame of the input's kind and index."""
        reasons = np.full(len(self.predictions), None)
        for skipped in self.skipped:
            reasons[skipped.row] = skipped.reason
        return self.frame_kind.frame(self.columns() | {"skipped": reasons}, backend)


@dataclass(frozen=True)
class Anova:
    """Total, regression and error sums of squares, and the F test of all terms."""

    sst: Figure
    ssr: Figure
    sse: Figure
    f: Test


@dataclass(frozen=True)
class SmoothChecks:
    """Tests of one smooth, and how much of it the other terms could stand in for."""

    name: str
    no_effect: Test
    linearity: Test
    k_check: Test
    concurvity: Figure


@dataclass(frozen=True)
class InfluentialRow:
    """A row, by its position in the input, counted from 0."""

    row: int
    leverage: float
    cooks_distance: float


@dataclass(frozen=True)
class Influence:
    """The largest leverage, and the rows with the largest Cook's distance."""

    max_leverage: Figure = None
    rows: list[InfluentialRow] = field(default_factory=list)
    reason: str | None = None


@dataclass(frozen=True)
class Stability:
    """The range of one coefficient over the search's plausible candidates."""

    low: float
    high: float
    std_errors_moved: Figure


@dataclass(frozen=True)
class Classification:
    """`confusion[i][j]` counts the rows of class i that were labelled j, by their weights."""

    labels: list[str]
    confusion: list[list[int | float]]
    auc: Figure


@dataclass(frozen=True)
class PartialResiduals:
    """ĝ plus the residual, at sampled rows. `z` has the form of the smooth's `grid.z`."""

    z: Points | list[list[float | str]]
    values: list[float]


@dataclass(frozen=True)
class ResidualSample:
    """With `keep_sample`, at most 1,000 rows: rounded, and in order of fitted value."""

    fitted: list[float]
    residuals: list[float]
    partial: dict[str, PartialResiduals]


@dataclass(frozen=True)
class Bins:
    """Groups of at least 5 neighbouring rows: where each lies, and its residuals' mean and
    standard deviation. For a smooth, `at` has the form of `grid.z`, and ĝ is added to the means."""

    at: Points | list[list[float | str]]
    rows: list[int]
    means: list[float] | None = None
    deviations: list[float] | None = None

    def __post_init__(self) -> None:
        lengths = {len(each) for each in vars(self).values() if each is not None}
        if len(lengths) > 1 or min(self.rows, default=1) < 1:
            raise ValueError("each bin needs some rows, and one value in each list")


@dataclass(frozen=True)
class ResidualBins:
    """What the plots are drawn from. It describes `n` of the rows, and holds no single one."""

    n: int
    fitted: Bins
    normal: Bins
    """By normal quantile, for a Q–Q plot."""
    partial: dict[str, Bins]


@dataclass(frozen=True)
class Shift:
    """How one column, or the predictions, differs from the training rows.

    `distance` is the largest change in the share of the rows that any range of values, or any set
    of levels, holds. `missing` and `unseen` are shares of all rows. `new_levels` lists at most 20.
    """

    distance: Figure = None
    p_value: Figure = None
    missing: Figure = None
    training_missing: Figure = None
    unseen: Figure = None
    new_levels: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Drift:
    """New rows beside the training rows. `reason` says why there are no distances."""

    n: int
    columns: dict[str, Shift]
    predictions: Shift
    reason: str | None = None


@dataclass(frozen=True)
class Diagnostics:
    """A model judged on its training rows, or on others."""

    n: int
    n_dropped: int
    metrics: Metrics
    anova: Anova
    tests: dict[str, Test]
    vif: dict[str, Figure]
    condition_number: Figure
    share_left: dict[str, Figure]
    smooths: list[SmoothChecks]
    influence: Influence
    stability: dict[str, Stability]
    classification: Classification | None
    sample: ResidualSample | None
    findings: list[Note]
    bins: ResidualBins | None = None
    drift: Drift | None = None


def unchecked(model: ModelDocument) -> Diagnostics:
    """The diagnostics of a model that has lost its training rows before they were checked."""
    reason = "The checks were not run."
    advice = "The training rows are gone or have changed. `plm.fit_and_diagnose` runs them at once."
    return Diagnostics(
        n=model.n,
        n_dropped=model.n_dropped,
        metrics=model.metrics,
        anova=Anova(None, None, None, Test(reason=reason)),
        tests={},
        vif={},
        condition_number=None,
        share_left={},
        smooths=[],
        influence=Influence(reason=reason),
        stability={},
        classification=None,
        sample=None,
        findings=[Note("unchecked", f"{reason} {advice}")],
    )


@dataclass(frozen=True, kw_only=True)
class CandidateResult:
    """A candidate's held-out error, and its paired difference from the best candidate."""

    name: str
    mae: Figure = None
    fold_mae: list[float] | None = None
    log_loss: Figure = None
    fold_log_loss: list[float] | None = None
    deviance: Figure = None
    fold_deviance: list[float] | None = None
    pinball_loss: Figure = None
    fold_pinball_loss: list[float] | None = None
    difference: float
    difference_std_error: float


@dataclass(frozen=True)
class Comparison:
    """Candidates in the order given. `n_skipped` rows had a category unknown to their fit."""

    metric: str
    best: str
    folds: int
    n: int
    n_skipped: int
    results: list[CandidateResult]
