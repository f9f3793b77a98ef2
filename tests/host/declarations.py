"""Writes the TypeScript declarations that tie the plugin to the server. Usage: python -m tests.host.declarations

They come from the signatures of the server's own handlers and routes, so there is no second list to keep in step.
"""

import inspect
import io
import json
import os
import typing
from concurrent.futures import Future
from types import NoneType, UnionType

import msgspec.inspect as types

from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.host.install import SOURCE
from dsh_tui_checkpoints.host.protocol import Notification
from dsh_tui_checkpoints.host.route_forms import Refusal
from dsh_tui_checkpoints.host.routes import Job
from dsh_tui_checkpoints.host.rpc import Connection, parameter_type
from dsh_tui_checkpoints.host.server import Server
from dsh_tui_checkpoints.host.tool import ToolArguments

FILE = SOURCE / "protocol.d.ts"
REGENERATE = "python -m tests.host.declarations"
_SIMPLE = {
    types.AnyType: "unknown",
    types.NoneType: "null",
    types.BoolType: "boolean",
    types.IntType: "number",
    types.FloatType: "number",
    types.StrType: "string",
}


def _results(hint):
    """The types that a handler's caller can get in the end, whether at once or after a wait in the queue."""
    if typing.get_origin(hint) in (typing.Union, UnionType, Future, Job):
        return [each for argument in typing.get_args(hint) for each in _results(argument)]
    return [hint or NoneType]


class Declarations:
    """Names Python types in TypeScript, and collects an interface for each struct on the way.

    A field with a default may be left out of what JavaScript sends, but is always there in what Python sends.
    """

    def __init__(self):
        self.interfaces = {}

    def name(self, *hints, from_python):
        return " | ".join(dict.fromkeys(self._name(types.type_info(hint), from_python) for hint in hints))

    def _name(self, kind, from_python):
        def name(inner):
            return self._name(inner, from_python)

        match kind:
            case types.LiteralType(values=values):
                return " | ".join(map(json.dumps, values))
            case types.UnionType(types=options):
                return " | ".join(map(name, options))
            case types.ListType(item_type=item):
                return f"Array<{name(item)}>"
            case types.TupleType(item_types=items):
                return f"[{', '.join(map(name, items))}]"
            case types.DictType(key_type=key, value_type=value):
                return f"Record<{name(key)}, {name(value)}>"
            case types.StructType(cls=cls, fields=fields):
                members = {
                    field.encode_name + ("" if from_python or field.required else "?"): name(field.type)
                    for field in fields
                }
                text = _interface(cls.__name__, inspect.getdoc(cls).splitlines()[0], members)
                assert self.interfaces.setdefault(cls.__name__, text) == text, f"{cls.__name__} has two shapes"
                return cls.__name__
        return _SIMPLE[type(kind)]

    def signature(self, handler):
        params = self.name(parameter_type(handler), from_python=False)
        result = self.name(*_results(typing.get_type_hints(handler)["return"]), from_python=True)
        return f"params: {params}; result: {result}"


def _interface(name, about, members):
    lines = [f"  {key}: {value}\n" for key, value in members.items()]
    return f"/** {about} */\nexport interface {name} {{\n{''.join(lines)}}}\n"


def generate():
    server, found = Server(Connection(io.BytesIO(), io.BytesIO()), Process.of(os.getpid())), Declarations()
    methods = {f'"{name}"': f"{{ {found.signature(handler)} }}" for name, handler in server.handlers().items()}
    notifications = {
        f'"{cls.method}"': f"[{found.name(cls, from_python=True)}]" for cls in Notification.__subclasses__()
    }
    routes = {
        f'"{name}"': f'{{ method: "{route.method}"; {found.signature(route.prepare)} }}'
        for name, route in server.routes.by_name.items()
    }
    found.name(Refusal, from_python=True)
    found.name(ToolArguments, from_python=False)
    return "\n".join(
        [
            f"// Generated from the server's structs. Do not edit it; run `{REGENERATE}`.\n",
            _interface("Methods", "The requests that the server answers.", methods),
            _interface(
                "Notifications", "What the server sends unasked, as the arguments of a listener.", notifications
            ),
            _interface("Routes", "The routes under `/api/checkpoints.`.", routes),
            *(text for _name, text in sorted(found.interfaces.items())),
        ]
    )


if __name__ == "__main__":
    FILE.write_text(generate(), encoding="utf-8")
