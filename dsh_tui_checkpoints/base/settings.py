"""Settings: `config.toml`, then the host profile's values on top."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

import msgspec

from dsh_tui_checkpoints.base.errors import cause
from dsh_tui_checkpoints.base.installation import own_folder
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote

Count = Annotated[int, msgspec.Meta(ge=1, lt=2**62)]
Delay = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]  # the longest that a JavaScript timer can wait
_NO_PRUNING = {"maxTurnsPerSession": 10**9, "maxStoreBytes": 1 << 50, "rescueDays": 36_500}
"""Stands in for a limit that cannot be read. Its default may be lower than the user's, and would delete history."""


def _profile_file() -> Path:
    return own_folder() / "profile.json"


def _parse(text: str) -> object:
    import tomllib  # Most users have no file to parse.

    return tomllib.loads(text)


def _no_such_key(key: str) -> str:
    import difflib  # It is slow to import, and only a mistake needs it.

    keys = {each.lower(): each for each in Settings.__struct_encode_fields__}
    if closest := difflib.get_close_matches(key.lower(), keys, 1):
        return _("there is no such setting, and the closest is {key}").format(key=keys[closest[0]])
    return _("there is no such setting")


def _what_is_wrong(key: str, value: object) -> str:
    from msgspec import inspect

    match {field.encode_name: inspect.type_info(field.type) for field in msgspec.structs.fields(Settings)}.get(key):
        case None:
            return _no_such_key(key)
        case inspect.IntType(lt=int(limit)) if isinstance(value, int) and value >= limit:
            return _("it must be less than {limit}").format(limit=limit)
        case inspect.IntType(ge=least):
            return _("it must be a whole number, {least} or more, with no quotes or unit").format(least=least)
    return _("it must be the path of a folder, in quotes")


class Settings(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The keys of docs/settings.md, in snake case."""

    store_dir: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")] = "."
    timeout_ms: Delay = 30_000
    max_file_bytes: Count = 32 << 20
    max_diff_bytes: Count = 512 << 10
    output_max_bytes: Count = 8 << 20
    plan_ttl_ms: Delay = 600_000
    max_turns_per_session: Count = 300
    max_store_bytes: Count = 2 << 30
    max_workspace_files: Count = 1_000_000
    max_workspace_bytes: Count = 8 << 30
    rescue_bytes: Annotated[int, msgspec.Meta(ge=0, lt=2**62)] = 256 << 20
    rescue_days: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] = 14

    @property
    def store_root(self) -> Path:
        """`storeDir` made absolute. A relative one starts beside `config.toml`, never in a workspace."""
        return own_folder() / os.path.expanduser(self.store_dir)

    @classmethod
    def load(cls, profile: object = None) -> tuple[Self, list[str]]:
        """The settings, and a warning for each value that was set aside. A host passes its `profile`'s values."""
        file = own_folder() / "config.toml"
        warnings: list[str] = []
        values: dict[str, object] = {}
        saved: object = None
        try:
            saved = _parse(file.read_text("utf-8-sig"))
        except FileNotFoundError, NotADirectoryError:
            pass
        except (OSError, ValueError) as error:
            values |= _NO_PRUNING
            warning = _(
                "{file} cannot be read as TOML in UTF-8 ({cause}). Until it is fixed, the defaults apply, "
                "but nothing is pruned."
            )
            warnings.append(warning.format(file=quote(file), cause=inert(cause(error))))
        if profile is None:
            with suppress(OSError, ValueError):
                profile = msgspec.json.decode(_profile_file().read_bytes())
        for source, layer in ((quote(file), saved), (_("the profile"), profile)):
            for key, value in layer.items() if isinstance(layer, Mapping) else ():
                try:
                    msgspec.convert({key: value}, cls)
                    values[key] = value
                except msgspec.ValidationError, UnicodeError:
                    warning = _("Ignoring the setting {key} in {source}: {cause}.")
                    if key in _NO_PRUNING:
                        values[key] = _NO_PRUNING[key]
                        warning = _(
                            "Ignoring the setting {key} in {source}: {cause}. Until it is fixed, it prunes nothing."
                        )
                    warnings.append(warning.format(key=inert(key), source=source, cause=_what_is_wrong(key, value)))
        return msgspec.convert(values, cls), warnings


def remember_profile(settings: Settings) -> None:
    """Leave word of what only the profile sets, so that the command line uses the same store and prunes no more."""
    plain = msgspec.to_builtins(Settings.load({})[0])
    own = {key: value for key, value in msgspec.to_builtins(settings).items() if value != plain[key]}
    with suppress(OSError):
        if own:
            own_folder().mkdir(0o700, parents=True, exist_ok=True)
            _profile_file().write_bytes(msgspec.json.encode(own))
        else:
            _profile_file().unlink(missing_ok=True)
