"""The words for a model's family, method and bases. A name without an entry stands for itself."""

from plm.families import FAMILIES
from plm.results import ModelDocument

_TITLES = {
    "gaussian": "linear regression",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "negbin": "negative binomial regression",
    "tweedie": "Tweedie regression",
    "student": "regression with Student's t errors",
    "ordinal": "proportional-odds regression",
    "lda": "linear discriminant analysis",
}
_CRITERIA = {"reml": "REML", "aicc": "AICc"}
_BASES = {
    "tensor": ("Tensor product", "Size"),
    "rbf": ("Gaussian RBF", "Centres"),
    "bspline": ("B-spline", "Interior knots"),
}


def title(model: ModelDocument) -> str:
    name = _TITLES.get(model.family, f"{model.family} regression")
    name = f"partially linear {name.removeprefix('linear ')}" if model.smooths else name
    return name[0].upper() + name[1:]


def scale(model: ModelDocument) -> str:
    """What a coefficient or a curve adds to."""
    family, y = FAMILIES[model.family], model.response
    if level := model.options.get("quantile"):
        return f"{'quantile' if isinstance(level, list) else f'{level:g} quantile'} of {y}"
    if not model.levels:
        return family.link.scale.format(y)
    if family.is_ordered:
        return f"log odds of a higher {y}"
    if family.has_residuals:
        return f"log odds of {y} = {model.levels[-1]}"
    return f"log odds against {model.levels[0]}"


def classes(model: ModelDocument) -> str:
    return (" < " if FAMILIES[model.family].is_ordered else ", ").join(model.levels or [])


def has_scores(model: ModelDocument) -> bool:
    """Its residuals are bounded scores, whose mean matters but whose spread and shape do not."""
    return model.metrics.deviance is None and not FAMILIES[model.family].is_least_squares


def residual(model: ModelDocument) -> str:
    if model.metrics.deviance is not None:
        return "Pearson residual"
    return "Score residual" if has_scores(model) else f"Residual of {model.response}"


def fitted(model: ModelDocument) -> str:
    if model.levels:
        return f"Fitted probability of {model.response} = {model.levels[-1]}"
    return f"Fitted {'probability of ' * ('trials' in model.options)}{model.response}"


def statistic(model: ModelDocument) -> str:
    return "t" if FAMILIES[model.family].has_scale else "z"


def criterion(model: ModelDocument) -> str:
    name = str(model.options.get("criterion") or "aic")
    return _CRITERIA.get(model.method) or _CRITERIA.get(name, name.upper())


def method(model: ModelDocument) -> str:
    name = criterion(model)
    return model.method if name.lower() == model.method else f"{model.method}, by {name}"


def basis(name: str) -> tuple[str, str]:
    """The basis's full name, and what its k counts."""
    return _BASES.get(name, (name, "Size"))
