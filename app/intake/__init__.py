"""From the bytes of a request to its options and its table, however they were sent."""

from app.intake.form import Choices, Form
from app.intake.payload import Payload
from app.intake.submission import Submission, TableForm, json_object

__all__ = ["Choices", "Form", "Payload", "Submission", "TableForm", "json_object"]
