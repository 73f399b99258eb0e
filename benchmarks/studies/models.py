"""Held-out error beside mgcv's, for richer Gaussian models and for other families."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import stats
from scipy.special import xlogy

import plm
from benchmarks import curves, peers, reference
from benchmarks.page import Section

FOLDS, DRAWS = 5, 100
SMALL, SHUFFLES = 4_000, 5


@dataclass
class Contest:
    name: str
    splits: list
    """Training rows, test rows, and the values that the predictions are judged by."""
    formula: str
    rivals: Sequence[str]
    """mgcv's formulas. The best of them counts."""
    options: dict = field(default_factory=dict)
    job: dict = field(default_factory=dict)

    def loss(self, truth, predicted):
        """Mean absolute error, or mean deviance from means or from rows × classes probabilities."""
        predicted, family = np.asarray(predicted), self.options.get("family")
        if family is None:
            return np.abs(predicted - truth).mean()
        if family == "poisson":
            return 2 * (xlogy(truth, truth / predicted) - truth + predicted).mean()
        shares = predicted if predicted.ndim > 1 else np.column_stack([1 - predicted, predicted])
        return -2 * np.log(shares[np.arange(len(truth)), truth - truth.min()]).mean()

    def ours(self, method):
        def loss(train, test, truth):
            found = plm.fit(train, self.formula, method=method, **self.options).predict(test)
            shares = found.probabilities and np.column_stack(list(found.probabilities.values()))
            return self.loss(truth, found.predictions if shares is None else shares)

        return np.array([loss(*split) for split in self.splits])

    def theirs(self, formula):
        jobs = [{"formula": formula, "train": a, "test": b, **self.job} for a, b, _ in self.splits]
        pairs = zip(self.splits, peers.mgcv(jobs), strict=True)
        return np.array([self.loss(split[2], result["predictions"]) for split, result in pairs])

    def row(self):
        usual, larger = map(self.theirs, self.rivals)
        best = min(usual, larger, key=np.mean)
        cells = [self.name, f"{best.mean():.4g}", f"{usual.mean() / best.mean():.4f}"]
        for method in ("reml", "select"):
            excess = (self.ours(method) - best) / best.mean()
            cells.append(f"{1 + excess.mean():.4f} ± {stats.sem(excess):.4f}")
        return cells


def contest(case, name, ours, rivals, **rest):
    seeds = range(SHUFFLES if len(case.table) < SMALL else 1)
    folds = [pair for seed in seeds for pair in case.folds(FOLDS, seed=seed)]
    splits = [(train, test, test[case.y].to_numpy()) for train, test in folds]
    return Contest(
        f"{case.name}: {name}",
        splits,
        case.formula(ours),
        [case.formula(rival) for rival in rivals],
        **rest,
    )


def additive(names, size=None):
    return " + ".join(f's({name}, bs="cr", k={size})' if size else f"s({name})" for name in names)


def gaussian_contests():
    rng, names = np.random.default_rng(0), [f"z{i}" for i in range(4)]
    splits = [(curves.four_terms(400, rng)[0], *curves.four_terms(1000, rng)) for _ in range(DRAWS)]
    rivals = [f"y ~ {additive(names, size)}" for size in (None, 20)]
    yield Contest("Gu and Wahba: four smooths, n = 400", splits, rivals[0], rivals)

    rent = reference.case("munich_rent")
    yield contest(rent, "two smooths", additive(rent.z), [additive(rent.z), additive(rent.z, 40)])

    surface = "s(longitude, latitude{})"
    yield contest(
        reference.case("california"),
        "a surface",
        surface.format(""),
        [surface.format(""), surface.format(", k=300")],
        job={"fitter": "bam"},
    )

    bikes = reference.case("bikeshare")
    bikes.table["bikers"] = np.log(bikes.table["bikers"])
    cyclic = [f's(hr, bs="cc", k={k})' for k in (10, 24)]
    yield contest(
        bikes, "cyclic, log counts", "s(hr, period=24)", cyclic, job={"cycle": ["hr", 0, 24]}
    )

    power = reference.case("elecdaily")
    power.table["workday"] = np.where(power.table["workday"], "yes", "no")
    by = "s(temperature, by=workday{})"
    yield contest(power, "by workday", by.format(""), [by.format(""), by.format(', bs="cr", k=40')])


def family_contests():
    def both(case, size=40):
        return [additive(case.z), additive(case.z, size)]

    plans = reference.case("k401k")
    yield contest(
        plans,
        "logistic",
        "s(inc)",
        both(plans),
        options={"family": "binomial"},
        job={"family": "binomial()"},
    )

    deaths = reference.case("chicago")
    yield contest(
        deaths,
        "Poisson",
        "s(time)",
        both(deaths, 200),
        options={"family": "poisson"},
        job={"family": "poisson()", "fitter": "bam"},
    )

    views = numbered("wvs", first=1)
    yield contest(
        views,
        "ordinal",
        "s(age)",
        both(views),
        options={"family": "ordinal"},
        job={"family": "ocat(R=3)"},
    )

    votes = numbered("beps", first=0)
    found = contest(
        votes,
        "multinomial",
        "s(age)",
        both(votes),
        options={"family": "multinomial"},
        job={"family": "multinom(K=2)"},
    )
    found.rivals = [f"{formula};~{formula.split('~')[1]}" for formula in found.rivals]
    yield found


def numbered(name, first):
    """mgcv wants classes as whole numbers."""
    case = reference.case(name)
    levels = reference.catalog()[name]["model"]["levels"]
    case.table[case.y] = case.table[case.y].map(
        {level: first + i for i, level in enumerate(levels)}
    )
    return case


def run() -> list[Section]:
    header = ["Model", "mgcv's error", "mgcv, default k", "`reml`", "`select`"]
    method = (
        "Ratios to mgcv 1.9 (REML) with the better of its default k and a larger one (20 to 300), "
        f"± the paired standard error. Mean absolute error over {FOLDS} folds, shuffled {SHUFFLES} "
        f"times below {SMALL:,} rows; for Gu and Wahba's model, against the true mean over {DRAWS} "
        "draws. The first, second and last models were looked at while `reml` was tuned."
    )
    richer, families = ([c.row() for c in each()] for each in (gaussian_contests, family_contests))
    return [
        Section("Accuracy of richer models", method, header, richer),
        Section("Accuracy of other families", "The same, in held-out deviance.", header, families),
    ]
