"""The article's two estimators, and the product's two beside them."""

from typing import Any

Estimators = dict[str, dict[str, Any]]

ARTICLES_OWN = ("RBF", "B-spline")


def estimators(count_end_knots: bool = False) -> Estimators:
    """The article does not say whether its "2 to 10 knots" count the two at the ends."""
    knots = {"k_min": 0, "k_max": 8} if count_end_knots else {}
    return {
        "RBF": {"method": "paper"},
        "B-spline": {"method": "paper", "basis": "bspline", **knots},
        "select": {"method": "select"},
        "reml": {"method": "reml"},
    }
