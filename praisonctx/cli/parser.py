"""Making commands into a parser, and running it."""

from typing import Any

import typer

from praisonctx import UsageError


def new_group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def assemble(help: str, commands: dict[str, Any]) -> Any:
    """Return a parser for some commands by name, each a function or a group."""
    root = new_group(help)
    root.callback()(lambda: None)  # without a callback, typer would make a lone command the program itself
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            root.add_typer(command, name=name)
        else:
            root.command(name)(command)
    return typer.main.get_command(root)


def invoke(parser: Any, arguments: list[str], context_object: object = None) -> int:
    """Run the command that `arguments` starts with, and return its exit code."""
    try:
        return parser.main(arguments, "praisonai", standalone_mode=False, obj=context_object) or 0
    except typer.TyperException as error:
        if type(error).__name__ == "NoArgsIsHelpError":  # typer does not export that class
            print(error.format_message())
            return 0
        raise UsageError(f"{error.format_message()} See `praisonai {arguments[0]} --help`.") from None
