"""The words for a model's family, method and errors. A name without an entry stands for itself."""

from dataclasses import dataclass

from plm.results import ModelDocument


@dataclass(frozen=True)
class _Family:
    title: str
    scale: str = "{response}"
    between_classes: str = ", "


_FAMILIES = {
    "gaussian": _Family("linear regression"),
    "binomial": _Family("logistic regression", "log odds of {response} = {last}"),
    "poisson": _Family("Poisson regression", "log of mean {response}"),
    "ordinal": _Family("proportional-odds regression", "log odds of a higher {response}", " < "),
    "multinomial": _Family("multinomial regression", "log odds against {response} = {first}"),
    "lda": _Family("linear discriminant analysis", "log odds against {response} = {first}"),
}
_ERRORS = {"classical": "classical", "cluster": "cluster-robust", "hac": "Newey–West"}
_CRITERIA = {"reml": "REML", "aicc": "AICc"}
_BASES = {"rbf": ("Gaussian RBF", "Centres"), "bspline": ("B-spline", "Interior knots")}


def _family(model: ModelDocument) -> _Family:
    return _FAMILIES.get(model.family) or _Family(f"{model.family} regression")


def title(model: ModelDocument) -> str:
    name = _family(model).title
    name = f"partially linear {name.removeprefix('linear ')}" if model.smooths else name
    return name[0].upper() + name[1:]


def scale(model: ModelDocument) -> str:
    """What a coefficient or a curve adds to."""
    levels = model.levels or [""]
    return _family(model).scale.format(response=model.response, first=levels[0], last=levels[-1])


def classes(model: ModelDocument) -> str:
    return _family(model).between_classes.join(model.levels or [])


def errors(model: ModelDocument) -> str:
    return _ERRORS.get(model.cov, model.cov.upper())


def criterion(model: ModelDocument) -> str:
    name = str(model.options.get("criterion") or "aic")
    return _CRITERIA.get(model.method) or _CRITERIA.get(name, name.upper())


def method(model: ModelDocument) -> str:
    name = criterion(model)
    return model.method if name.lower() == model.method else f"{model.method}, by {name}"


def basis(name: str) -> tuple[str, str]:
    """The basis's full name, and what its k counts."""
    return _BASES.get(name, (name, "Size"))
