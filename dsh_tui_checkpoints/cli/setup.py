"""Commands that connect to a host or show the product off: install, uninstall, serve and demo."""

import sys
import tempfile
from pathlib import Path

import click

from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import inert, names
from dsh_tui_checkpoints.checkpoints import (
    Checkpoints,
)
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.root import show_panel


@click.command(cls=Command)
@click.option("--profile", default="dsh-tui", show_default=True, metavar="NAME", help=N_("For dsh Web: web."))
def install(profile: str) -> None:
    from dsh_tui_checkpoints.host import install as installer

    installer.install(profile)
    click.echo(_("Installed in the profile {profile}. Restart dsh to load it.").format(profile=inert(profile)))


@click.command(cls=Command)
@click.option("--profile", metavar="NAME", help=N_("Only this profile, instead of all that have the plugin."))
def uninstall(profile: str | None) -> None:
    from dsh_tui_checkpoints.host import install as installer

    # The words are looked up first, because this may remove the very environment that holds them.
    done, not_done = _("Removed from {profiles}. Your checkpoints are kept."), _("The plugin was not installed.")
    removed = installer.uninstall(profile)
    click.echo(done.format(profiles=names(removed)) if removed else not_done)


@click.command(cls=Command)
def serve() -> None:
    from dsh_tui_checkpoints.host.environments import keeping_own, require_libraries
    from dsh_tui_checkpoints.host.server import serve_stdio

    require_libraries()
    with keeping_own():
        serve_stdio()


@click.command(cls=Command)
def demo() -> None:
    from dsh_tui_checkpoints.cli.demo import demo_in_text, record_demo

    with tempfile.TemporaryDirectory(prefix="checkpoints-demo-") as scratch:
        project = Path(scratch, "todo")
        project.mkdir()
        with Checkpoints(project, watch=True, settings=Settings(store_dir=str(Path(scratch, "store")))) as checkpoints:
            record_demo(checkpoints)
            if sys.stdin.isatty() and sys.stdout.isatty():
                show_panel(checkpoints)
                return
            for line in demo_in_text(checkpoints):
                click.echo(line)


COMMANDS = install, uninstall, serve, demo
