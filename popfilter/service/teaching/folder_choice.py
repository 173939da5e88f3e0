"""Which folders of saved mail are learned, and into which buckets."""

from collections.abc import Collection, Iterable, Mapping
from os.path import commonprefix

from msgspec import Struct

from popfilter.mail.folders import Folder
from popfilter.mail.mailboxes import File
from popfilter.models import Bucket, PopfilterError
from popfilter.service.teaching.buckets import named
from popfilter.special_folders import FolderRole, bucket_name

_Roles = frozenset[FolderRole | None]

_DISCARDED = _Roles({FolderRole.JUNK, FolderRole.TRASH})
_NEVER_LEARNED = _Roles({FolderRole.TRASH, FolderRole.SENT, FolderRole.DRAFTS, FolderRole.NOT_MAIL})
_UNSORTED = _Roles({FolderRole.INBOX, FolderRole.ARCHIVE, FolderRole.ALL, FolderRole.VIEW})
_NEVER_JUNK = _UNSORTED | {FolderRole.SENT, FolderRole.DRAFTS}


class Target(Struct, frozen=True):
    """A bucket, which is created if it is missing."""

    name: str
    junk: bool
    overrides: bool = True  # a label that a message has already


class OneBucket(Struct, frozen=True):
    """Everything goes into one bucket, except for folders that plainly hold something else."""

    target: Target
    # The roles that are left out: of folders that the user named, that were found, and of labels.
    named: _Roles = frozenset()
    found: _Roles = frozenset()
    labels: _Roles = frozenset()

    @classmethod
    def among(cls, files: Collection[File], target: Target, everything: bool) -> "OneBucket":
        if everything:
            return cls(target)
        folders = {file.folder(one_message=True) for file in files}
        roles = {it.role for it in folders if it.named}
        whole = FolderRole.JUNK in roles and not roles.isdisjoint(_NEVER_JUNK)  # as with Mail/*
        if target.junk:
            # Beside a junk folder, and in Gmail, the other folders are the good mail.
            beside = whole or any(it.role is FolderRole.JUNK and not it.named for it in folders)
            labels = frozenset({None, *FolderRole} - {FolderRole.JUNK})
            found, misfits = labels if beside else _NEVER_LEARNED, _UNSORTED
        else:
            found = labels = _NEVER_LEARNED | {FolderRole.JUNK}
            misfits = _DISCARDED
        mixed = roles & _DISCARDED and roles - _DISCARDED
        return cls(target, found if whole else misfits if mixed else frozenset(), found, labels)

    def __call__(self, folder: Folder) -> Target | None:
        left_out = self.named if folder.named else self.labels if folder.label else self.found
        by_itself = folder.named and not folder.levels
        return self.target if by_itself or folder.role not in left_out else None


class Planned(Struct, frozen=True):
    folder: Folder
    count: int
    target: Target | None
    new: bool = False  # the bucket

    @property
    def reason(self) -> str:
        """Why it is left out."""
        if self.folder.role is FolderRole.SENT:
            return "sent mail; its recipients are noted"
        if self.folder.role in _NEVER_LEARNED:
            return str(self.folder.role)
        return "as you asked" if self.folder.levels else "in no folder"


class ByFolder(Struct, frozen=True):
    targets: dict[Folder, Target]

    @classmethod
    def of(cls, plan: Iterable[Planned]) -> "ByFolder":
        return cls({row.folder: row.target for row in plan if row.target})

    def __call__(self, folder: Folder) -> Target | None:
        return self.targets.get(folder)


Choice = OneBucket | ByFolder


def propose(counts: Mapping[Folder, int], buckets: Collection[Bucket]) -> list[Planned]:
    """A bucket for each folder."""
    inbox = _usual(buckets, "inbox", junk=False)
    junk = _usual(buckets, "spam", junk=True)
    roots = _account_roots(counts)
    plan = []
    for folder, count in sorted(counts.items()):
        if folder.role in _NEVER_LEARNED or not folder.levels:
            target = None
        elif folder.role is FolderRole.JUNK:
            target = Target(junk, True)
        elif folder.role in _UNSORTED:
            # Mail lies there because nobody filed it, so any other label knows better.
            target = Target(inbox, False, overrides=False)
        else:
            root = max((r for r in roots if folder.levels[:-1][: len(r)] == r), key=len, default=())
            target = target_named(bucket_name(folder.levels[len(root) :]), buckets)
        plan.append(
            Planned(folder, count, target, bool(target and not named(buckets, target.name)))
        )
    return plan


def without(plan: list[Planned], titles: Iterable[str]) -> list[Planned]:
    """Leaves out these folders, and those below them."""
    for title in titles:
        part = f"/{title.strip('/').casefold()}/"
        skipped = [part in f"/{row.folder.title.casefold()}/" for row in plan]
        if not any(skipped):
            raise PopfilterError(f"There is no folder {title!r}; --dry-run lists the folders.")
        plan = [
            Planned(row.folder, row.count, None) if skip else row
            for row, skip in zip(plan, skipped, strict=True)
        ]
    return plan


def target_named(name: str, buckets: Iterable[Bucket], *, junk: bool = False) -> Target:
    """A bucket that exists stays what it is."""
    existing = named(buckets, name)
    return Target(existing.name, existing.junk) if existing else Target(name, junk)


def _usual(buckets: Collection[Bucket], name: str, *, junk: bool) -> str:
    fitting = [bucket for bucket in buckets if bucket.junk == junk]
    if found := named(fitting, name) or next(iter(fitting), None):
        return found.name
    return "junk" if named(buckets, name) else name


def _account_roots(folders: Collection[Folder]) -> set[tuple[str, ...]]:
    """The directories that hold an account's folders. They are no part of a bucket's name."""
    parents = [folder.levels[:-1] for folder in folders if folder.levels and not folder.label]
    roots = {tuple(commonprefix(parents))}  # noqa: RUF071
    roots |= {it.levels[:-1] for it in folders if it.role is FolderRole.INBOX}
    for levels in parents:
        if "Local Folders" in levels:  # Thunderbird's, which has no inbox
            roots.add(levels[: levels.index("Local Folders") + 1])
    return roots
