"""What the model's document says of absorbed effects, random effects and instruments."""

import math
from dataclasses import replace

import numpy as np

from plm.estimators.alternation import Estimate
from plm.estimators.grouped import GroupedWorkingModel
from plm.inference.fitted import Fitted
from plm.inference.infer import Inference
from plm.inference.instrument_tests import InstrumentTests
from plm.results import AbsorbedEffect, ModelDocument, RandomEffect, figure
from plm.spec.spec import Spec


def with_panel(
    outline: ModelDocument, spec: Spec, fitted: Fitted, found: Estimate, inference: Inference
) -> ModelDocument:
    working, scores = found.solution.working, inference.scores
    if stage := found.first_stage:
        places = [fitted.coding.kept.tolist().index(column) for column in stage.targets.columns]
        names = [fitted.coding.names[at] for at in places]
        tests = InstrumentTests(stage, inference.covariance, names)
        outline = replace(outline, instruments=tests.document())
    if not isinstance(working, GroupedWorkingModel):
        return outline
    absorbed, random = [], []
    for number, grouping in enumerate(spec.formula.groupings):
        levels = int(np.count_nonzero(working.equations.sizes(number)))
        if precision := working.equations.precisions[number]:
            sd = figure(math.sqrt(scores.scale / precision))
            random.append(RandomEffect(grouping.name, sd, levels))
        else:
            absorbed.append(AbsorbedEffect(grouping.name, levels))
    return replace(outline, absorbed=absorbed, random_effects=random)
