"""The Python API and the command line, as lines to pin."""

import dataclasses
import enum
import inspect

import click

import outl_fs
from scripts.manual.tree import name_of, walk

# Whatever passed these when they were required still works.
_ONCE_REQUIRED = {"outl daily append: --text VALUE (optional)"}


def _signature(function):
    """Without annotations, which each version of Python spells in its own way."""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return signature.replace(parameters=bare, return_annotation=signature.empty)


def _ways_to_call(function):
    """A method that gains an optional keyword can still be called as before."""
    signature = _signature(function)
    yield signature
    parameters = list(signature.parameters.values())
    while parameters and parameters[-1].kind is inspect.Parameter.KEYWORD_ONLY:
        if parameters.pop().default is signature.empty:
            break
        yield signature.replace(parameters=parameters)


def _members(name, kind, instance):
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{each.name} is {each.value!r}" for each in kind)
        return
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{each.name}" for each in dataclasses.fields(kind))
    for number, field in enumerate(fields := getattr(kind, "_fields", ())):
        yield f"{name}.{field} is item {number}"
    ours = [base for base in kind.__mro__ if base.__module__.startswith("outl_fs")]
    members = {key: each for base in ours for key, each in vars(base).items()}
    for key, member in (members | getattr(instance, "__dict__", {})).items():
        if key not in fields and (not key.startswith("_") or key in ("__enter__", "__exit__")):
            for signature in _ways_to_call(member) if inspect.isfunction(member) else [""]:
                yield f"{name}.{key}{signature}"


def python_lines(instances):
    """`instances` has one of each public class whose attributes only its `__init__` sets."""
    by_class = {type(each): each for each in instances}
    for name in outl_fs.__all__:
        public = getattr(outl_fs, name)
        if not inspect.isclass(public):
            yield from (f"{name}{signature}" for signature in _ways_to_call(public))
        elif issubclass(public, Exception):
            yield f"raise {name}{_signature(public)}"
        else:
            yield f"class {name}"
        if inspect.isclass(public):
            yield from _members(name, public, by_class.get(public))


def _traits(parameter):
    yield "required" if parameter.required else "optional"
    if parameter.multiple or parameter.nargs == -1:
        yield "repeatable"
    if type(parameter.default) in (str, int, float):
        yield f"default {parameter.default}"


def command_lines():
    for context in walk():
        yield (name := name_of(context))
        arguments = [each for each in context.command.params if isinstance(each, click.Argument)]
        for parameter in context.command.params:
            if parameter in arguments:
                spellings = [f"argument {arguments.index(parameter) + 1}"]
            else:
                value = "" if parameter.is_flag else " VALUE"
                spellings = [each + value for each in (*parameter.opts, *parameter.secondary_opts)]
            for spelling in spellings:
                line = f"{name}: {spelling} ({', '.join(_traits(parameter))})"
                yield line
                if line in _ONCE_REQUIRED:
                    yield line.replace("(optional", "(required")
                for choice in getattr(parameter.type, "choices", ()):
                    yield f"{name}: {spelling} may be {choice}"
