"""Effects, tests and covariances, as they run in the pool."""

from app.errors import Forbidden
from app.intake import Form, Payload, TableForm, json_object
from app.intake.multipart import read_parts
from app.intake.payload import MULTIPART
from app.replies import Reply, to_json
from app.storage import Stores
from app.streaming import DatasetChoice, with_dataset
from plm.errors import listed
from plm.model.effects.average import average_effects, effect_needs
from plm.spec.declared import as_list
from plm.spec.questions import EffectOptions, HypothesisOptions
from plm.spec.spec import Spec

EFFECTS = TableForm(EffectOptions, DatasetChoice)
TEST = Form(HypothesisOptions)


def effects(stores: Stores, payload: Payload, name: str) -> Reply:
    submission = with_dataset(stores, EFFECTS.parse(payload))
    options, stored = submission.choices[EffectOptions], stores.models.load(name)
    model = stored.model
    if not payload.full_key:
        _check_no_own_slopes(model.spec, options)
    submission.read_for(model)
    with submission.rows(effect_needs(model.spec, model.fitted, options)) as rows:
        found = average_effects(model.spec, model.fitted, model.coefficients, rows, options)
    return Reply(to_json({"model_id": stored.id, **vars(found), "read_as": submission.read_as}))


def _check_no_own_slopes(spec: Spec, options: EffectOptions) -> None:
    """By the groups of a random slope, the reply would list each group's own effect."""
    grouping = (each for random in spec.formula.random if random.by for each in random.categories)
    if own := {name for each in grouping for name in each.columns} & {*as_list(options.by)}:
        raise Forbidden(
            "read_only_key", f"Each {listed(own)} has its own slope, so `by` needs a full key."
        )


def hypotheses(stores: Stores, payload: Payload, name: str) -> Reply:
    options, stored = _hypotheses(payload), stores.models.load(name)
    return Reply(to_json({"model_id": stored.id, **vars(stored.model.test(options.hypothesis))}))


def _hypotheses(payload: Payload) -> HypothesisOptions:
    """From a form, JSON or the query."""
    if payload.media_type == MULTIPART:
        parts = read_parts(payload.content_type, payload.content)
        texts = [(name, part.content.decode(errors="replace")) for name, part in parts]
        return TEST.read(payload.query, texts)[HypothesisOptions]
    values = json_object(payload) if payload.content else None
    return TEST.read(payload.query, values=values)[HypothesisOptions]


def covariance(stores: Stores, model_id: str, names: list[str]) -> Reply:
    found = stores.models.load(model_id).model.covariance(names)
    return Reply(to_json({"model_id": model_id, **vars(found)}))
