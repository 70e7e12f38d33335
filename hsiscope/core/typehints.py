"""Reading type hints at run time, through `type` aliases.

`typing.get_args` gives nothing for an alias, which would silently empty a list of choices.
"""

from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin


def alternatives_of(hint: object) -> list[Any]:
    """List the types that a hint allows: the members of a union, or else the type itself."""
    if isinstance(hint, TypeAliasType):
        return alternatives_of(hint.__value__)
    if get_origin(hint) is Annotated:
        return alternatives_of(get_args(hint)[0])
    if get_origin(hint) is Union:
        return [each for member in get_args(hint) for each in alternatives_of(member)]
    return [hint]


def choices_of(hint: object) -> list[Any]:
    """List the literal values that a hint allows, in the order in which they are written."""
    literals = (each for each in alternatives_of(hint) if get_origin(each) is Literal)
    return [value for literal in literals for value in get_args(literal)]
