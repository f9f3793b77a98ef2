"""What a resident process does between checkpoints: doubt its watcher, save its cache, and keep the store small."""

import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.recording import background, closing
from dsh_tui_checkpoints.recording.guarding import Guarding
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store import gc
from dsh_tui_checkpoints.store.stores import Stores

QUIET_SECONDS = 5.0
_VERIFY_SECONDS = 60.0
_VERIFY_SHARE = 1 / 500  # The most of an idle process's time that verifying may take.
_RETRY_SECONDS = 600.0
_EXPIRY_SECONDS = 3600.0


class Upkeep(threading.Thread):
    """Wakes every few seconds, and does its work once the workspace has been quiet for that long."""

    def __init__(self, tracker: Tracker, guarding: Guarding, update_review: Callable[[], None]) -> None:
        super().__init__(name="checkpoints-upkeep", daemon=True)
        self._tracker = tracker
        self._guarding = guarding
        self._update_review = update_review
        self._is_review_behind = False
        self._next_expiry = 0.0
        self._stopping = threading.Event()
        self._tidied = 0.0
        self._next_verify = 0.0
        self._next_gc = 0.0
        self._gc: subprocess.Popen[bytes] | None = None

    def stop(self) -> None:
        self._stopping.set()
        self.join()
        self._catch_up_on_turns()

    def note_turn_end(self) -> None:
        """Have the review take in a program's turn soon. Until then, whoever reads the review does that first."""
        self._is_review_behind = True

    def _catch_up_on_turns(self) -> None:
        if self._is_review_behind and self._tracker.store.exists():
            self._is_review_behind = False
            self._update_review()

    def run(self) -> None:
        while not self._stopping.wait(QUIET_SECONDS):
            try:
                self._drop_copies_if_forgotten()
                if self._tracker.scanner and self._tracker.store.exists():
                    self._tick()
            except (CheckpointError, OSError) as error:
                log.warning("upkeep of %s: %s", self._tracker.path, error)

    def _drop_copies_if_forgotten(self) -> None:
        """A user who removes the whole store means the protective copies too."""
        with self._tracker.store.mutex:
            if not self._tracker.store.exists():
                self._guarding.close()

    def _tick(self) -> None:
        self._guarding.save_if_overdue()
        closing.close_if_overdue(self._tracker)
        if time.monotonic() > self._next_expiry:
            self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
            Stores(self._tracker.settings).expire_rescued()
        used = self._tracker.last_used
        quiet = time.monotonic() - used > QUIET_SECONDS
        collected = self._gc is not None and self._gc.poll() is not None
        if self._gc and collected:
            self._next_gc = time.monotonic() + (_RETRY_SECONDS if self._gc.returncode else 0)
            self._gc = None
        if quiet and (used > self._tidied or collected or time.monotonic() > self._next_verify):
            self._verify()
            if used > self._tidied or collected:
                self._tracker.save_cache()  # After the scan, edits that no row holds would rule this out.
                self._tracker.look()
                self._tracker.save_cache()
        if used > self._tidied and self._gc is None and time.monotonic() > self._next_gc:
            store, settings = self._tracker.store, self._tracker.settings
            if gc.urgency(store, settings) >= (1 if quiet else 2):  # A workspace may never fall quiet.
                self._update_review()
                self._gc = background.start(store, settings)
        if quiet:
            self._catch_up_on_turns()
            self._tidied = used

    def _verify(self) -> None:
        """Look at every folder for changes that no event told of, one folder at a time so that nobody waits."""
        began, scanner = time.monotonic(), self._tracker.scanner
        with self._tracker.store.mutex:
            paths = list(scanner.folders) if scanner and scanner.suspects.watcher else []
        for path in paths:
            if self._stopping.is_set():
                break
            with self._tracker.store.mutex, suppress(KeyError):
                if scanner:
                    scanner.suspects.look([scanner.folders[path]])
            time.sleep(0)  # Python does not hand a lock to a thread that waits for it, so let that one run.
        now = time.monotonic()
        self._next_verify = now + max(_VERIFY_SECONDS, (now - began) / _VERIFY_SHARE)
