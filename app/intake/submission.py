"""The three ways of sending a table: in JSON, as a form's file, or as the whole body."""

import hashlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json, to_json

import plm
from app import tables
from app.errors import Malformed, datasets_need_a_full_key
from app.intake.form import Choices, Form
from app.intake.multipart import Upload, read_parts
from app.intake.payload import JSON, MULTIPART, Payload
from app.tables.records import names_in
from plm.columns import Need
from plm.data.conventions import Conventions
from plm.errors import SpecError
from plm.spec.declared import Declared

_WAYS = (
    "Send JSON with `curl URL --json @request.json`, a file with `curl URL -F data=@table.csv`, "
    "or a file as the body with `curl URL -H 'content-type: text/csv' --data-binary @table.csv`."
)


def parse_json(content: bytes) -> dict[str, Any]:
    try:
        parsed = from_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise Malformed("malformed_json", f"The body is not valid JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise SpecError(
            "invalid_body", 'The body must be a JSON object. A table goes in {"data": …}.'
        )
    return parsed


def json_object(payload: Payload) -> dict[str, Any]:
    """The body of a route that takes JSON alone."""
    if payload.media_type != JSON:
        raise tables.UnsupportedFormat(
            "unsupported_media_type", "This route takes JSON: `curl URL --json @request.json`."
        )
    return parse_json(payload.content)


@dataclass(slots=True)
class Submission:
    """A request's options, and its table as yet unread: an `Upload`, parsed JSON, or `None`."""

    choices: Choices
    data: Any
    read_as: tables.ReadAs | None = field(default=None, kw_only=True)
    """Once a table has been read."""

    def read_for(self, model: plm.Model) -> None:
        """Tell the reader what the model takes as missing, since it sees the cells first."""
        if remembered := model.fitted.schema.conventions.own_missing:
            given = Conventions.of(self.choices[tables.ReadOptions]).missing or ()
            missing = list(dict.fromkeys((*remembered, *given)))
            self.choices.by_kind.setdefault(tables.ReadOptions, {})["missing"] = missing

    def table(
        self,
        needs: Mapping[str, Need],
        optional_needs: Mapping[str, Need] | None = None,
        every_row: bool = False,
    ) -> dict[str, Any]:
        data, options = self.data, self.choices[tables.ReadOptions]
        if isinstance(data, Upload):
            table = tables.read_file(
                data.content,
                data.media_type,
                data.filename,
                needs,
                optional_needs or {},
                options,
                every_row=every_row,
            )
        else:
            self.check(needs)
            table = tables.read_json(
                data, needs, optional_needs or {}, options, every_row=every_row
            )
        self.read_as = table.read_as
        return table

    def rows(
        self, needs: Mapping[str, Need], optional_needs: Mapping[str, Need] | None = None
    ) -> AbstractContextManager[Any]:
        """The table, for a part of the core that also takes a `plm.Source`, as a dataset gives."""
        return nullcontext(self.table(needs, optional_needs))

    def names(self) -> list[str]:
        """The names of the table's columns."""
        self.check({})
        if isinstance(file := self.data, Upload):
            options = self.choices[tables.ReadOptions]
            return tables.column_names(file.content, file.media_type, file.filename, options)
        return names_in(self.data)

    def check(self, needs: Mapping[str, Need]) -> None:
        """Refuse what is plainly wrong without reading a row."""
        if self.data is None:
            raise SpecError("missing_data", f"The request has no `data` or `dataset_id`. {_WAYS}")

    def is_cheap_to_read(self) -> bool:
        data = self.data
        return not isinstance(data, Upload) or tables.cheap_to_read(
            data.content, data.media_type, data.filename
        )

    def data_sha256(self) -> str:
        """Of the file as it was sent, or of JSON `data` written without spaces."""
        content = self.data.content if isinstance(self.data, Upload) else to_json(self.data)
        return hashlib.sha256(content).hexdigest()


class TableForm(Form):
    """The options of a route that also takes a table."""

    def __init__(self, *kinds: type[Declared]) -> None:
        super().__init__(*kinds, tables.ReadOptions)

    def parse(self, payload: Payload) -> Submission:
        submission = self._parse(payload)
        # Here, so that no route can forget it: predictions and errors both give rows away.
        if not payload.full_key and any(
            "dataset_id" in each for each in submission.choices.by_kind.values()
        ):
            raise datasets_need_a_full_key()
        return submission

    def _parse(self, payload: Payload) -> Submission:
        media_type, content = payload.media_type, payload.content
        if not content:
            return Submission(self.read(payload.query), None)
        if media_type == JSON:
            values = parse_json(content)
            data = values.pop("data", None)
            return Submission(self.read(payload.query, values=values), data)
        if media_type == MULTIPART:
            return self._parse_form(payload)
        if media_type in ("", "application/x-www-form-urlencoded"):
            raise tables.UnsupportedFormat(
                "unsupported_media_type", f"The request does not say what its body is. {_WAYS}"
            )
        return Submission(self.read(payload.query), Upload(content, media_type))

    def _parse_form(self, payload: Payload) -> Submission:
        uploads, texts = [], []
        for name, part in read_parts(payload.content_type, payload.content):
            if name == "data":
                # A form whose file was not chosen sends an empty part with no file name.
                uploads += [part] if part.content or part.filename else []
            elif part.filename and name not in self.fields:
                raise SpecError("unknown_option", f"The file's field must be `data`. {_WAYS}")
            else:
                texts.append((name, part.content.decode(errors="replace")))
        if len(uploads) > 1:
            raise SpecError("repeated_option", "`data` is given twice. Send one table.")
        return Submission(self.read(payload.query, texts), uploads[0] if uploads else None)
