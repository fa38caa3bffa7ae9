"""The languages that we parse, and what counts as a definition in each."""

import os
from typing import NamedTuple

lazy from ast_grep_py import SgNode, SgRoot

from praisonctx.messages import Json
from praisonctx.text import decode, encode

LARGEST_PARSED = 2 * 2**20  # characters; a megabyte takes about half a second


class Language(NamedTuple):
    """`name` is the parser's. A definition is a node of one of the `kinds`, or one that matches one of the `rules`."""

    name: str
    suffixes: str
    kinds: str = ""
    rules: tuple[Json, ...] = ()

    @property
    def definition(self) -> Json:
        return _any_of(self.kinds, *self.rules)

    def parse(self, text: str) -> SgNode:
        return SgRoot(decode(encode(text)), self.name).root()  # the parser takes no lone surrogates


def _any_of(kinds: str, *rules: Json) -> Json:
    return {"any": [*({"kind": kind} for kind in kinds.split()), *rules]}


def _within(kind: str, *parents: str) -> Json:
    """Return a rule for a node whose parent, grandparent and so on are of these kinds."""
    rule = _any_of(kind)
    if parents:
        rule["inside"] = _within(*parents)
    return rule


def _having(kinds: str, field: str, rule: Json | None = None) -> Json:
    return _any_of(kinds) | {"has": {"field": field, **(rule or {"regex": "."})}}


_SCRIPT_KINDS = "function_declaration generator_function_declaration class_declaration method_definition"
_TYPED_KINDS = (
    f"{_SCRIPT_KINDS} abstract_class_declaration interface_declaration type_alias_declaration enum_declaration "
    "internal_module function_signature"
)
_FUNCTION = _any_of("arrow_function function_expression generator_function class")
_TEST_BLOCK = {"regex": r"^(describe|suite|context|it|test)(\.(only|skip))?$"}
_SCRIPT_RULES = (
    _having("variable_declarator pair", "value", _FUNCTION),
    _having("assignment_expression", "right", _FUNCTION),
    _having("function_expression", "name") | {"inside": _any_of("arguments return_statement")},
    _having("call_expression", "function", _TEST_BLOCK),
    _within("variable_declarator", "lexical_declaration variable_declaration", "program export_statement")
    | {"not": {"regex": r"\brequire\("}},
)
_TYPED_RULES = (*_SCRIPT_RULES, _having("public_field_definition", "value", _FUNCTION))
_C_KINDS = "function_definition type_definition preproc_function_def"
_TYPES_OF_JAVA = "class_declaration interface_declaration enum_declaration method_declaration"

_LANGUAGES = (
    Language(
        "python",
        ".py .pyi",
        "function_definition class_definition type_alias_statement",
        (_within("assignment", "expression_statement", "module"),),
    ),
    Language(
        "javascript",
        ".js .jsx .mjs .cjs",
        _SCRIPT_KINDS,
        (*_SCRIPT_RULES, _having("field_definition", "value", _FUNCTION)),
    ),
    Language("typescript", ".ts .mts .cts", _TYPED_KINDS, _TYPED_RULES),
    Language("tsx", ".tsx", _TYPED_KINDS, _TYPED_RULES),
    Language(
        "go",
        ".go",
        "function_declaration method_declaration type_spec type_alias",
        (_any_of("var_spec const_spec") | {"not": {"inside": {"kind": "block", "stopBy": "end"}}},),
    ),
    Language(
        "rust",
        ".rs",
        "function_item function_signature_item struct_item enum_item union_item trait_item impl_item mod_item "
        "type_item const_item static_item macro_definition",
    ),
    Language("java", ".java", f"{_TYPES_OF_JAVA} constructor_declaration record_declaration"),
    Language(
        "csharp",
        ".cs",
        f"{_TYPES_OF_JAVA} constructor_declaration record_declaration struct_declaration property_declaration",
    ),
    Language("c", ".c", _C_KINDS, (_having("struct_specifier enum_specifier", "body"),)),
    Language(
        "cpp",
        ".h .cc .cpp .cxx .hpp .hh",
        _C_KINDS,
        (_having("struct_specifier enum_specifier class_specifier", "body"),),
    ),
    Language("ruby", ".rb .rake", "method singleton_method", (_having("class module", "name"),)),
    Language("php", ".php", f"{_TYPES_OF_JAVA} function_definition trait_declaration"),
    Language("kotlin", ".kt .kts", "class_declaration object_declaration function_declaration"),
    Language("swift", ".swift", "class_declaration protocol_declaration function_declaration init_declaration"),
    Language("scala", ".scala", "class_definition object_definition trait_definition function_definition"),
    Language("lua", ".lua", "function_declaration"),
    Language("bash", ".sh .bash", "function_definition"),
    Language("markdown", ".md .markdown", "section"),
    Language("yaml", ".yaml .yml"),
    Language("css", ".css"),
)
_BY_SUFFIX = {suffix: language for language in _LANGUAGES for suffix in language.suffixes.split()}


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def language_of(name: str) -> Language | None:
    """Return the language of a file with this name."""
    return _BY_SUFFIX.get(suffix_of(name))
