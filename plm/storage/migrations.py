"""From each released format to the next. A migration works on plain data, and imports no class."""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def _from_1(state: State) -> State:
    """Format 1 left default options out, and took the family from them."""
    defaults = {"family": "gaussian", "cov": "classical", "penalty": "none", "solver": "direct"}
    options = defaults | {"seed": 0} | state["options"]
    fitted = state["fitted"]
    # It took these texts as missing in every format, told labels apart by case, and assumed UTC.
    missing = r"NA N/A n/a N.A. #N/A #NA <NA> NaN nan NAN -nan NaT null NULL \N ."
    conventions = {"missing": missing.split(), "label_case": "keep", "timezone": "UTC"}
    fitted["schema"] |= {"conventions": conventions, "zones": {}, "ranges": {}, "constants": {}}
    fitted["family"] = {"name": options["family"], "parameters": {}}
    fitted["histograms"] = None
    fitted["others"], fitted["schema"]["counts_successes"] = [], False
    if fitted["uncertainty"]:  # Its noise was normal, with one variance.
        constant = {"factors": [], "level": 0.0}
        fitted["uncertainty"] |= {"variance_function": constant, "quantiles": None, "groups": None}
        fitted["uncertainty"]["noise_df"] = None
    for smooth in fitted["predictor"]["design"]["smooths"]:
        smooth["grid"] = smooth.pop("space")
        side = {1: 100, 2: 30, 3: 10}[len(smooth["variables"])]
        smooth |= {"unseen": [], "direction": 0, "widens": False, "grid_side": side}
    fitted["coding"] |= {"ranges": {}, "absorbed": []}
    fitted["predictor"]["groups"], fitted["schema"]["open_ended"] = [], []
    return state | {"format": 2, "options": options}


MIGRATIONS: dict[int, Callable[[State], State]] = {1: _from_1}
