"""A script that the shell keeps, so that pressing Tab starts no Python."""

from argparse import Action, ArgumentParser, Namespace

from crawler.cli.commands import COMMANDS, module_of
from crawler.cli.parsing import offers_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell to write it for")


def run(arguments: Namespace) -> int:
    import shtab

    whole = ArgumentParser(prog="crawler")
    whole.add_argument("--version", action="store_true", help="print the version")
    commands = whole.add_subparsers()
    for name, summary in COMMANDS.items():
        module_of(name).add_arguments(parser := commands.add_parser(name, help=summary))
        for action in parser._actions:
            _describe_value(action)
    print(shtab.complete(whole, arguments.shell))
    return 0


def _describe_value(action: Action) -> None:
    """By the name that the help gives it."""
    import shtab

    kinds = set(str(action.metavar).split("|"))
    if kinds & {"FILE", "PATH"}:
        vars(action)["complete"] = shtab.FILE
    elif kinds & {"DIR", "OTHER"}:
        vars(action)["complete"] = shtab.DIRECTORY
    elif offers := offers_of(action):
        action.choices, action.nargs = offers, None  # bash would offer an optional value for the rest of the line
