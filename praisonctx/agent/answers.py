"""Holding an answer to a JSON Schema."""

import json
import os
import re
from pathlib import Path

from jsonschema.exceptions import SchemaError, best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from praisonctx import prompts
from praisonctx.config.files import read_json
from praisonctx.errors import ProviderError, UsageError
from praisonctx.messages import Json
from praisonctx.text import one_line

Schema = Json | os.PathLike[str]  # the schema itself, or its file

_MOST_CORRECTIONS = 2
_LONGEST_PROBLEM = 300
_FENCED_JSON = r"(?ms)^```(?:json)?[ \t]*\n(.*?)^```"


class AnswerSchema:
    """The schema of one prompt's answer. `guidance` tells the model of it."""

    def __init__(self, given: Schema) -> None:
        schema = _read_file(Path(given)) if isinstance(given, os.PathLike) else given
        try:
            kind = validator_for(schema)
            kind.check_schema(schema)
        except (SchemaError, TypeError) as error:
            raise UsageError(f"That is not a valid JSON Schema: {getattr(error, 'message', error)}") from error
        self.guidance = prompts.SCHEMA.format(schema=json.dumps(schema, ensure_ascii=False))
        self._validator = kind(schema, registry=Registry())  # an empty registry fetches no remote `$ref`
        self._corrections_left = _MOST_CORRECTIONS

    def correction(self, answer: str) -> str:
        """Return what to tell the model if its answer is not valid. After too many tries, raise `ProviderError`."""
        problem = self._problem(answer)
        if not problem:
            return ""
        if not self._corrections_left:
            raise ProviderError(f"The model's answer does not follow the schema: {problem}.")
        self._corrections_left -= 1
        return prompts.SCHEMA_RETRY.format(problem=problem)

    def as_json(self, answer: str) -> str:
        """Return the answer as bare JSON, without any fence or words around it."""
        fenced = re.search(_FENCED_JSON, answer)
        return json.dumps(json.loads(fenced[1] if fenced else answer), ensure_ascii=False, allow_nan=False)

    def _problem(self, answer: str) -> str:
        try:
            error = best_match(self._validator.iter_errors(json.loads(self.as_json(answer))))
        except (ValueError, RecursionError) as reason:
            return f"it is not JSON ({reason})"
        except Unresolvable as reason:
            raise UsageError(f"The schema refers to {reason.ref}, which it does not contain.") from reason
        return f"at {error.json_path}, {one_line(error.message, _LONGEST_PROBLEM)}" if error else ""


def _read_file(path: Path) -> Json:
    if not os.path.isfile(path):
        raise UsageError(f"There is no schema file {path}.")
    schema: Json = read_json(path)
    return schema
