"""Holding an answer to a JSON Schema."""

import json
import re

from jsonschema.exceptions import SchemaError, best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from praisonctx import prompts
from praisonctx.errors import ToolError, UsageError
from praisonctx.messages import Json
from praisonctx.text import one_line


class AnswerSchema:
    def __init__(self, schema: Json) -> None:
        try:
            kind = validator_for(schema)
            kind.check_schema(schema)
        except (SchemaError, TypeError) as error:
            raise UsageError(f"That is not a valid JSON Schema: {getattr(error, 'message', error)}") from error
        self._validator = kind(schema, registry=Registry())  # an empty registry fetches no remote `$ref`
        self.guidance = prompts.SCHEMA.format(schema=json.dumps(schema, ensure_ascii=False))

    def parse(self, answer: str) -> str:
        """The answer as bare JSON. A `ToolError` says what is wrong with it."""
        fenced = re.search(r"(?ms)^```(?:json)?[ \t]*\n(.*?)^```", answer)
        try:
            value = json.loads(fenced[1] if fenced else answer)
            text = json.dumps(value, ensure_ascii=False, allow_nan=False)
            error = best_match(self._validator.iter_errors(value))
        except (ValueError, RecursionError) as problem:
            raise ToolError(f"it is not JSON ({problem})") from problem
        except Unresolvable as problem:
            raise UsageError(f"The schema refers to {problem.ref}, which it does not contain.") from problem
        if error:
            raise ToolError(f"at {error.json_path}, {one_line(error.message, 300)}")
        return text
