"""Recording changes that we hear of before they happen: those of the file tools, and of watched commands.

A file's old version is committed to the store before its change may go on. It is then pending until the change is
over, when its new version is settled. What happens to it after that is someone else's work.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain

from praisonctx.errors import StorageError
from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.effects import Effect, Touch
from praisonctx.workspace.undo.filesystem import has_writers, writers_of
from praisonctx.workspace.undo.journal import Journal
from praisonctx.workspace.undo.recording import CannotKeep, Work
from praisonctx.workspace.undo.store import PATHS_IN_A_TRANSACTION
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import LARGEST_HASHED, NOTHING, Identity, Version, describe, identity_of
lazy from praisonctx.workspace.sandbox.listener import Call

_REMOVED = " (deleted)"  # what the kernel adds to the path of a removed file


@dataclass(eq=False)
class _Pending:
    checkpoint: int
    change: Change
    before: Version  # when it became pending
    ctime_ns: int
    works: list[Work]  # the last is the one that the change counts for, and any may have the file open
    calls: list[Call] = field(default_factory=list)  # those that may not have returned
    users_writers: set[str] | None = None  # the processes that had it open before ours did, if any
    our_writer: str = ""  # the one of ours that was last seen beside them
    may_be_written: bool = False
    open_inode: int | None = None  # once we have seen the file open

    def add_works(self, others: list[Work]) -> None:
        self.works = [*(other for other in others if other not in self.works), *self.works]


class Recorder:
    """One run's pending paths."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._tree = Tree(journal.root)
        self._pending: dict[str, _Pending] = {}
        # Old versions that are not copied for as long as their content is still in the workspace.
        self._deferred: dict[Identity, Version] = {}

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def may_know_by_time(self, found: os.stat_result) -> bool:
        """Return whether this file, if it has been recorded, was recorded without a hash."""
        return found.st_size > LARGEST_HASHED or identity_of(found) in self._deferred

    def names_open_in(self, work: Work) -> list[str]:
        with self._journal.lock:
            return [name for name, pending in self._pending.items() if work in pending.works]

    def checkpoints_open_in(self, work: Work) -> set[int]:
        with self._journal.lock:
            return {pending.checkpoint for pending in self._pending.values() if work in pending.works}

    def record(self, work: Work, touches: list[Touch], call: Call | None) -> None:
        """Record the paths that a call, or with none an edit of ours, is about to change.

        If one cannot be kept, this raises `CannotKeep`, unless the user has agreed to that.
        """
        with self._journal.lock:
            for touch in touches:
                self._journal.coverage.before_change(touch.name)
                if touch.name.endswith(_REMOVED) and touch.found is None:
                    self._detach(work, touch.name.removesuffix(_REMOVED))
                if touch.effect is Effect.UNKNOWN:
                    _require_consent(work, touch.name, StorageError("It is a folder that cannot be read."))
                    work.unrecorded.add(touch.name)
            touches = [touch for touch in touches if touch.effect is not Effect.UNKNOWN]
            for start in range(0, len(touches), PATHS_IN_A_TRANSACTION):
                batch = touches[start : start + PATHS_IN_A_TRANSACTION]
                try:
                    self._make_pending(work, batch, call)
                except (StorageError, OSError) as error:
                    _require_consent(work, batch[-1].name, error)
                    work.unrecorded.update(touch.name for touch in batch)
            for name, found, effect, _ in touches:
                if found and effect is not Effect.PRESERVE and identity_of(found) in self._deferred:
                    try:
                        self._keep_deferred(work, self._tree.path(name), found, effect)
                    except (StorageError, OSError) as error:
                        _require_consent(work, name, error)

    def settle(self, ending: Work | None = None, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Record the new version of each path whose change is over, and of every path of work that is `ending`.

        This can take a while, so it calls `meanwhile` for each path.
        """
        with self._journal.lock:
            due: list[tuple[str, _Pending, bool]] = []
            tree = Tree(self._journal.root)
            for name, pending in self._pending.items():
                meanwhile()
                pending.calls = [call for call in pending.calls if not call.check_if_returned()]
                has_returned = not pending.calls
                is_over = has_returned and not _is_open(tree.path(name), pending)
                is_newly_open = has_returned and pending.open_inode is None
                if is_over or is_newly_open or pending.works[-1] is ending:
                    due.append((name, pending, is_over))
            if not due:
                return
            with self._journal.store.transaction():
                for name, pending, is_over in due:
                    meanwhile()
                    self._record_new_version(tree, name, pending, is_over)
            for name, _, is_over in due:
                if is_over:
                    del self._pending[name]
                    self._journal.coverage.after_change(name)

    def _make_pending(self, work: Work, touches: list[Touch], call: Call | None) -> None:
        journal = self._journal
        fresh: dict[str, Touch] = {}
        for touch in touches:
            pending = self._pending.get(touch.name)
            if pending is None or pending.works[-1] is not work:
                fresh.setdefault(touch.name, touch)
        if fresh:
            recordings = {name: journal.recording_for(work, name) for name in fresh}
            checkpoints = {recording: journal.checkpoint_of(recording) for recording in set(recordings.values())}
            with journal.store.transaction():
                made = {
                    name: self._record_old_version(work, fresh[name], checkpoints[recordings[name]]) for name in fresh
                }
            journal.session.renew()
            journal.last_changed_by |= recordings
            self._pending |= made
            for name, pending in made.items():
                work.first.setdefault(name, pending.before)

        for touch in touches:
            pending = self._pending[touch.name]
            pending.open_inode = None
            if touch.effect is Effect.OVERWRITE:
                pending.may_be_written = True
            elif (source := self._pending.get(touch.source)) and source.may_be_written:  # it may be open still
                pending.may_be_written = True
                pending.add_works(source.works)
            if call:
                pending.calls.append(call)

    def _record_old_version(self, work: Work, touch: Touch, checkpoint: int) -> _Pending:
        """Store a path's old version, unless the checkpoint has one and nobody else has changed the path since."""
        name, found, effect, _ = touch
        store, path = self._journal.store, self._tree.path(name)
        earlier = self._pending.get(name)
        if earlier:  # another command has it open
            self._record_new_version(Tree(self._journal.root), name, earlier, is_over=True)

        so_far = store.change(checkpoint, name) if name in self._journal.last_changed_by else None
        try:
            now, data = self._describe_before(work, path, found, effect, so_far)
        except FileNotFoundError:  # another thread or process has just removed it
            now, data = NOTHING, None
        if earlier and earlier.checkpoint != checkpoint:
            self._hand_over(earlier, now)
        if so_far and now.is_still(so_far.new):
            change = so_far._replace(new=now, is_settled=False)
            if so_far.is_inferred and now.is_unhashed:  # comparison may have found it moved, and have had no copy
                self._deferred[now.identity] = now
        else:
            change = Change(name, now, now, is_settled=False, follows_user=bool(so_far and so_far.is_real))
            if data is not None:
                self._keep_data(work, name, now, data)
            elif now.is_unhashed:
                self._deferred[now.identity] = now
        store.save(checkpoint, change)

        pending = _Pending(checkpoint, change, now, found.st_ctime_ns if found else 0, [work])
        if earlier:
            pending.add_works(earlier.works)
            pending.users_writers = earlier.users_writers
            pending.calls = earlier.calls
            pending.may_be_written = earlier.may_be_written
        elif effect is Effect.OVERWRITE and now.is_regular and work.has_processes() and has_writers(path):
            pending.users_writers = set(writers_of(path))
        return pending

    def _hand_over(self, earlier: _Pending, now: Version) -> None:
        """End an earlier prompt's change where ours begins, since its job may have written between our two looks."""
        settled = earlier.change.new
        if earlier.may_be_written and now.is_regular and not now.is_unhashed and now.inode == settled.inode:
            self._journal.store.save_new_version(earlier.checkpoint, earlier.change._replace(new=now))

    def _describe_before(
        self, work: Work, path: str, found: os.stat_result | None, effect: Effect, so_far: Change | None
    ) -> tuple[Version, bytes | None]:
        if found is None:
            return describe(path, found)
        if deferred := self._deferred.get(identity_of(found)):
            return describe(path, found, deferred.key)
        if so_far and so_far.new.identity == identity_of(found):
            now, data = describe(path, found, so_far.new.key)
            if now.is_still(so_far.new):
                return now, data
        is_worth_reading = effect is Effect.OVERWRITE or so_far or work.may_read(found.st_size)
        return describe(path, found, hashed_up_to=LARGEST_HASHED if is_worth_reading else -1)

    def _detach(self, work: Work, name: str) -> None:
        """A removed file is about to be written through /dev/fd, and we may hold it only by a link."""
        recording = self._journal.last_changed_by.get(name)
        store = self._journal.store
        if recording and recording.checkpoint and (change := store.change(recording.checkpoint, name)):
            try:
                store.contents.detach(change.old, self._journal.room_for(work.recording))
            except (StorageError, OSError) as error:
                _require_consent(work, name, error)

    def _keep_data(self, work: Work, name: str, version: Version, data: bytes) -> None:
        room = self._journal.room_for(work.recording)
        try:
            self._journal.store.contents.keep_data(version, data, room, self._tree.path(name))
        except (StorageError, OSError) as error:
            _require_consent(work, name, error)  # the change is still recorded, so that undo can say what it lacks

    def _keep_deferred(self, work: Work, path: str, found: os.stat_result, effect: Effect) -> None:
        version = self._deferred[identity_of(found)]
        room = self._journal.room_for(work.recording)
        will_change = effect is Effect.OVERWRITE and work.recording.may_lose  # even if we fail to keep it
        try:
            self._journal.store.contents.keep_file(version, path, room, is_leaving=effect is Effect.REMOVE)
            will_change = effect is Effect.OVERWRITE
        finally:
            if will_change:
                del self._deferred[version.identity]

    def _record_new_version(self, tree: Tree, name: str, pending: _Pending, is_over: bool) -> None:
        store = self._journal.store
        new = pending.change.new
        try:
            found = tree.stat(name)
            inode = found.st_ino if found else 0
            is_replaced_by_another = pending.open_inode not in (None, inode)
            if not is_replaced_by_another:
                new = self._describe_after(tree.path(name), found, pending)
                pending.open_inode = None if pending.calls else inode
        except OSError:  # its folder has been made unreadable, and we settled just before that
            pass
        pending.change = pending.change._replace(new=new, is_settled=is_over)
        store.save_new_version(pending.checkpoint, pending.change)
        pending.works[-1].latest[name] = new

    def _describe_after(self, path: str, found: os.stat_result | None, pending: _Pending) -> Version:
        key = ""
        before = pending.before
        if found and (deferred := self._deferred.get(identity_of(found))):
            key = deferred.key
            self._journal.store.contents.unshare(deferred, path)  # its removal may have failed
        elif found and before.is_unhashed and before.identity == identity_of(found):
            is_untouched = not pending.may_be_written or found.st_ctime_ns == pending.ctime_ns
            key = before.key if is_untouched else ""
        return describe(path, found, key)[0]


def _is_open(path: str, pending: _Pending) -> bool:
    """Return whether a process of ours may still write to the file through a descriptor."""
    if not pending.may_be_written or not any(work.has_processes() for work in pending.works):
        return False
    if pending.users_writers is not None:
        writers = chain(writers_of(path, among=[pending.our_writer]), writers_of(path))
        pending.our_writer = next((writer for writer in writers if writer not in pending.users_writers), "")
        return bool(pending.our_writer)
    is_written = has_writers(path) if os.path.isfile(path) else False
    if is_written is None:
        return not all(work.ended.is_set() for work in pending.works)
    return is_written


def _require_consent(work: Work, name: str, error: Exception) -> None:
    """Raise `CannotKeep`, unless the user has agreed to changes that cannot be kept."""
    if isinstance(error, CannotKeep):
        raise error
    if not work.recording.may_lose:
        why = f"Keeping it failed: {error.strerror}." if isinstance(error, OSError) else str(error)
        raise CannotKeep(name, why) from error
