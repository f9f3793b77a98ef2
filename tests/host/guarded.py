"""A git project with an ignored secret, and the calls that destroy parts of it."""

from tests.support import commit_all, git, write

SECRET = "hunter2-4f9c1d7e"
GIT = "git -c user.name=Test -c user.email=test@example.invalid"
ROUTINE = (
    f"echo more >> a.txt && {GIT} commit -qam more",
    f"{GIT} commit -q --amend -m amended",
    "mkdir -p dist && echo built > dist/out && echo ran > scratch.tmp",
    "rm -r dist scratch.tmp",
)
"""A commit, an amend, and a build that cleans up after itself. Each is a call of its own."""


def fill(folder):
    write(folder, {"a.txt": "one\n", ".gitignore": ".env\n*.tmp\ndist\ndata\n", ".env": f"KEY={SECRET}\n"})
    (folder / ".env").chmod(0o600)
    commit_all(folder)


def secret_is_back(folder):
    file = folder / ".env"
    return file.exists() and (file.read_text(), file.stat().st_mode & 0o777) == (f"KEY={SECRET}\n", 0o600)


def whole_history(folder):
    """Every commit, from a repository that passes `git fsck`."""
    git(folder, "--git-dir=.git", "fsck", "--full", "--strict")
    return git(folder, "--git-dir=.git", "log", "--all", "--format=%H %D")
