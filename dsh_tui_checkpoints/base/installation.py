"""Where this program is installed, and how its user can call it.

The plugin's bootstrap imports this before any dependency is installed, so it uses only the standard library.
"""

import os
import shlex
import shutil
import sys
import sysconfig
from functools import cache
from pathlib import Path

COMMAND = "dsh-checkpoints"
COMMAND_FILE = f"{COMMAND}.exe" if sys.platform == "win32" else COMMAND
PLUGIN = "dsh-tui-checkpoints-bridge"
"""The plugin's name in a profile. Both ways to install use it, so one replaces the other and no turn is seen twice."""
ENVIRONMENTS = "environments"
"""The folder, beside `config.toml`, of the private environments that the plugin builds."""


def private_root() -> Path | None:
    """`$DSH_HOME/checkpoints`, if this program runs in an environment that the plugin has built there."""
    folder = Path(sys.prefix).parent
    return folder.parent if folder.parts[-2:] == ("checkpoints", ENVIRONMENTS) else None


def dsh_home() -> Path:
    """The command of a private environment finds its home also in a shell that has no `DSH_HOME`."""
    root = private_root()
    return Path(os.environ.get("DSH_HOME") or (root.parent if root else "~/.dsh")).expanduser().absolute()


def own_folder() -> Path:
    """Holds `config.toml`, the installed plugin, its environments and, by default, the stores."""
    return dsh_home() / "checkpoints"


def command_path() -> Path:
    """This installation's `dsh-checkpoints`. That of a private environment has a path which outlasts upgrades."""
    if root := private_root():
        return root / "bin" / COMMAND_FILE
    for_user = Path(sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")), COMMAND_FILE)
    beside_python = Path(sysconfig.get_path("scripts"), COMMAND_FILE)
    return for_user if for_user.exists() and not beside_python.exists() else beside_python


@cache
def typed_command() -> str:
    """What the user types in a shell to run this installation's command."""
    path, found = command_path(), shutil.which(COMMAND)
    if not path.exists() or (found and (not private_root() or path.samefile(found))):
        return COMMAND
    if sys.platform == "win32":
        return f'"{path}"' if " " in str(path) else str(path)
    home = Path(os.path.expanduser("~"))
    return f"~/{shlex.quote(str(path.relative_to(home)))}" if path.is_relative_to(home) else shlex.quote(str(path))
