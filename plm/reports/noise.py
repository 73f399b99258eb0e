"""Which standard errors a model used, and what noise it found, in words."""

from collections.abc import Iterator

from plm.reports.formatting import number
from plm.results import ModelDocument, Noise

_ERRORS = {
    "classical": "classical",
    "hc": "robust to unequal variance",
    "cluster": "cluster-robust",
    "hac": "robust to serial correlation",
    "conley": "Conley, robust to spatial correlation",
}
_BRIEF = {"classical": "classical", "hc": "robust", "conley": "Conley"}
_FITTED = {"(fitted)": "the fitted value"}


def _noise_of(model: ModelDocument) -> Noise:
    """Format 1 has no `noise`, and keeps its lags among the options."""
    return model.noise or Noise(model.cov, lags=model.options.get("lags"))


def errors_in_brief(model: ModelDocument) -> str:
    noise = _noise_of(model)
    if by := model.options.get("cluster") or (noise.clusters and noise.along):
        return f"by {by if isinstance(by, str) else ', '.join(by)}"
    return _BRIEF.get(noise.cov, noise.cov.upper())


def errors(model: ModelDocument) -> str:
    noise = _noise_of(model)
    parts = [_ERRORS.get(noise.cov, noise.cov.upper())]
    if noise.clusters:
        by = f" of {noise.along}" if noise.along and "cluster" not in model.options else ""
        parts.append(f"{noise.clusters:,} clusters{by}")
    if noise.lags is not None:
        parts.append(f"Newey–West, {noise.lags} lag{'s' * (noise.lags != 1)}")
    if cutoff := model.options.get("cutoff"):
        parts.append(f"within {cutoff:g} km")
    chosen = "" if noise.cov == model.cov else f" (chosen by cov={model.cov})"
    return ", ".join(parts) + chosen


def found(noise: Noise) -> str:
    return "; ".join(_features(noise)) or "taken as independent, with the family's own variance"


def _features(noise: Noise) -> Iterator[str]:
    if noise.rho is not None:
        yield f"correlated along {noise.along} (ρ = {noise.rho:.2f})"
    if noise.icc is not None:
        yield f"shared by rows with the same {noise.along} (ICC = {noise.icc:.2f})"
    if noise.dispersion is not None:
        yield f"{number(noise.dispersion, 3)} times the family's variance"
    if noise.variance_follows:
        names = ", ".join(_FITTED.get(name, name) for name in noise.variance_follows)
        yield f"variance changes with {names}"
    if noise.reweighted:
        yield "rows were reweighted for it"
