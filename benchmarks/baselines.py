"""The git command, used the two ways that agents use it, each with a GIT_DIR of its own."""

import os
import subprocess


class PlainGit:
    def __init__(self, folder, workspace):
        self.folder, self.workspace = folder, workspace
        self.env = {"PATH": os.environ["PATH"], "GIT_DIR": str(folder), "GIT_WORK_TREE": str(workspace)}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.env |= {f"GIT_{who}_{what}": "b" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self.git("init", "-q")
        self.configure("[gc]\nauto = 0\n[maintenance]\nauto = false\n")

    def configure(self, text):
        with open(self.folder / "config", "a") as config:
            config.write(text)

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, **options}
        return subprocess.Popen(["git", *arguments], env=self.env, cwd=self.workspace, **pipes)

    def git(self, *arguments, input=None):
        process = self.start(*arguments, stdin=subprocess.PIPE if input else None)
        output = process.communicate(input)[0]
        assert process.returncode == 0, arguments
        return output

    def save(self):
        self.git("add", "-A")
        head = self.start("rev-parse", "--verify", "-q", "HEAD").communicate()[0].strip()
        if not head or self.start("diff", "--cached", "--quiet", stdout=None).wait():
            self.git("commit", "-qm", "checkpoint")
            head = (self.folder / "refs/heads/master").read_bytes().strip()
        return head.decode()

    def changes(self, id):
        self.git("add", "-A")
        return self.git("diff", "--cached", "--numstat", id).splitlines()

    def restore(self, id):
        self.save()
        self.git("reset", "-q", "--hard", id)
        self.git("clean", "-qfd")

    def files(self, id):
        return self.git("ls-tree", "-r", id)


class TunedGit(PlainGit):
    def __init__(self, folder, workspace):
        super().__init__(folder, workspace)
        self.configure("[core]\nuntrackedCache = true\n[index]\nversion = 4\n[feature]\nmanyFiles = true\n")
        self.tree = None

    def save(self):
        queries = ("diff-files", "--name-only", "-z"), ("ls-files", "--others", "--exclude-standard", "-z")
        changed = b"".join(process.communicate()[0] for process in [self.start(*query) for query in queries])
        if changed:
            self.git("update-index", "--add", "--remove", "-z", "--stdin", input=changed)
            self.tree = self.git("write-tree").strip().decode()
        return self.tree

    def changes(self, id):
        return self.git("diff-tree", "-r", "--numstat", id, self.save()).splitlines()

    def restore(self, id):
        self.git("read-tree", "-m", "-u", self.save(), id)
        self.tree = id
