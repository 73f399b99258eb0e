"""Names that can be moved from one model to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import NotFound, PreconditionFailed
from app.storage.database import Database
from app.storage.schema import ALIAS, aliases
from plm.errors import SpecError, quoted


@dataclass(frozen=True)
class Alias:
    """`previous_model_id` is where the alias pointed before its last move."""

    name: str
    model_id: str
    previous_model_id: str | None


def check_alias(name: str) -> None:
    if not ALIAS.fullmatch(name):
        raise SpecError(
            "invalid_alias",
            f"{quoted(name)} cannot be an alias. Start with a letter, and use at most 100 "
            "letters, digits, dots, hyphens and underscores.",
        )


def point(
    connection: sa.Connection,
    name: str,
    model_id: str,
    only_from: list[str] | None = None,
    unless: Sequence[str] = (),
) -> Alias:
    """Make or move an alias in one statement.

    It moves `only_from` those models, and not from those in `unless`. `*` is any model.
    """
    move = {
        "model_id": model_id,
        # Repeating a move must not forget the model to roll back to.
        "previous_model_id": sa.case(
            (aliases.c.model_id == model_id, aliases.c.previous_model_id), else_=aliases.c.model_id
        ),
    }
    statement: sa.Insert | sa.Update
    if only_from is None:
        dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
        insert = dialect.insert(aliases).values(name=name, model_id=model_id)
        statement = insert.on_conflict_do_update(
            index_elements=["name"], set_=move, where=_matching(name, None, unless)
        )
    else:
        statement = aliases.update().where(_matching(name, only_from, unless)).values(move)
    row = connection.execute(statement.returning(aliases)).first()
    if row is None:
        raise _unmet(name, only_from, unless)
    return Alias(*row)


class AliasStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(
        self,
        name: str,
        model_id: str,
        only_from: list[str] | None = None,
        unless: Sequence[str] = (),
    ) -> Alias:
        check_alias(name)
        try:
            with self._database.transaction() as connection:
                return point(connection, name, model_id, only_from, unless)
        except sa.exc.IntegrityError:
            raise NotFound("model_not_found", f"Model {model_id} was just deleted.") from None

    def get(self, name: str) -> Alias:
        check_alias(name)
        with self._database.transaction() as connection:
            row = connection.execute(aliases.select().where(aliases.c.name == name)).first()
        if row is None:
            raise NotFound("alias_not_found", f"There is no alias {quoted(name)}.")
        return Alias(*row)

    def page(self, after: str | None, limit: int) -> list[Alias]:
        query = aliases.select().order_by(aliases.c.name).limit(limit)
        if after is not None:
            check_alias(after)
            query = query.where(aliases.c.name > after)
        with self._database.transaction() as connection:
            return [Alias(*row) for row in connection.execute(query)]

    def delete(
        self, name: str, only_from: list[str] | None = None, unless: Sequence[str] = ()
    ) -> None:
        self.get(name)
        deleted = self._database.delete(aliases.delete().where(_matching(name, only_from, unless)))
        if (only_from is not None or unless) and not deleted:
            raise _unmet(name, only_from, unless)


def _matching(
    name: str, only_from: list[str] | None, unless: Sequence[str]
) -> sa.ColumnElement[bool]:
    def among(model_ids: Sequence[str]) -> sa.ColumnElement[bool]:
        return sa.true() if "*" in model_ids else aliases.c.model_id.in_(model_ids)

    return sa.and_(aliases.c.name == name, among(only_from or ["*"]), ~among(unless))


def _unmet(name: str, only_from: list[str] | None, unless: Sequence[str]) -> PreconditionFailed:
    if unless and only_from is None:
        return PreconditionFailed(
            "alias_exists",
            f"Alias {quoted(name)} exists already, and `If-None-Match` rules it out.",
        )
    return PreconditionFailed(
        "alias_moved",
        f"Alias {quoted(name)} does not point at the model in `If-Match`. Read it again.",
    )
