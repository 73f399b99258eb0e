from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.effects import tasks
from app.http import examples
from app.http.bodies import Body
from app.http.dependencies import ModelName, QueryOptions
from app.http.openapi import errors, form_body
from app.http.responses import respond
from app.models.derived import derived
from app.tables import ReadAs
from plm.model.effects.results import Effects
from plm.model.wald import WaldTest
from plm.results import Figure
from plm.spec.declared import as_list
from plm.spec.questions import CovarianceOptions

router = APIRouter(tags=["Effects"])


class CovarianceQuery(QueryOptions, CovarianceOptions):
    pass


@dataclass(kw_only=True)
class ModelEffects(Effects):
    """Average slopes and contrasts, on the scale of the predictions."""

    model_id: str
    read_as: ReadAs | None = None


@dataclass(frozen=True, kw_only=True)
class HypothesisTest(WaldTest):
    """A Wald test: F where `df` has two numbers, and χ² where it has one."""

    model_id: str


@dataclass(frozen=True)
class Covariance:
    """The coefficients' covariance under the model's `cov`, with null where it is not known."""

    model_id: str
    names: list[str]
    matrix: list[list[Figure]]


@router.post(
    "/models/{model_id}/effects",
    response_model=ModelEffects,
    responses=errors(409),
    openapi_extra=form_body(
        "GetEffects", tasks.EFFECTS, {"variable": "hour", "values": [6, 18], "data": examples.TABLE}
    ),
)
async def get_effects(request: Request, model_id: ModelName) -> Response:
    """Average a column's effect over a table's rows.

    The effect goes through every transform, interaction and smooth that uses the column.
    """
    return respond(await Body(request).in_pool(tasks.effects, model_id))


@router.post(
    "/models/{model_id}/test",
    response_model=HypothesisTest,
    responses=errors(409),
    openapi_extra=form_body("TestHypothesis", tasks.TEST, {"hypothesis": "price = -3"}),
)
async def test_hypothesis(request: Request, model_id: ModelName) -> Response:
    """Test linear restrictions on the coefficients."""
    return respond(await Body(request).in_pool(tasks.hypotheses, model_id))


@router.get(
    "/models/{model_id}/covariance", response_model=Covariance, responses={304: {}, **errors(409)}
)
async def get_covariance(
    request: Request, model_id: ModelName, query: Annotated[CovarianceQuery, Query()]
) -> Response:
    """Read the covariance matrix of the coefficients."""
    return await derived(request, model_id, tasks.covariance, as_list(query.name))
