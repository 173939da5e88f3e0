"""Learning from saved mail that was uploaded. The files are private, and removed afterwards."""

import asyncio
import contextlib
import secrets
import shutil
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from popfilter.config import Settings
from popfilter.files import make_private_folder, write_private
from popfilter.invocation import command_line
from popfilter.models import PopfilterError
from popfilter.service.home import Home, open_home
from popfilter.service.jobs import Job
from popfilter.service.processes import in_process
from popfilter.service.teaching import buckets, folder_training
from popfilter.service.teaching.folder_choice import ByFolder, OneBucket, Planned, Target
from popfilter.service.teaching.saved_mail import Remark, SavedMail

MAX_BYTES = 2 * 1024**3
MAX_FILES = 10_000
_MAX_REMARKS = 20
_PLAN_SECONDS = 3600  # for which the files wait for an answer
_FOLDER = ".popfilter-uploads"  # it is emptied unasked, so it must be nobody else's
_UNFINISHED = "unfinished-upload.json"

Names = dict[Path, str]  # the user's name for each file


class UploadProgress(Struct, frozen=True):
    size: int = 0  # bytes
    done: int = 0
    learned: int = 0  # messages, with those that were known
    sentences: list[str] = []
    remarks: list[str] = []
    unlisted_remarks: int = 0


class Upload(Struct):
    id: str
    stage: Literal["planning", "waiting", "learning", "over"] = "over"
    progress: UploadProgress = UploadProgress()
    plan: list[Planned] = []
    problem: str = ""

    @property
    def busy(self) -> bool:
        return self.stage in ("planning", "learning")


class Uploads:
    """One at a time."""

    max_bytes, max_files = MAX_BYTES, MAX_FILES

    def __init__(self, home: Home, changed: Callable[[], Awaitable[None]]) -> None:
        self._home = home
        self._changed = changed
        self._folder = home.settings.data_dir / _FOLDER
        self._unfinished = home.settings.data_dir / _UNFINISHED
        self._receiving = False
        self._names: Names = {}
        self._size = 0
        self._job: Job[None] | None = None
        self._answer: asyncio.Future[ByFolder] | None = None
        self.latest = self._interrupted()
        shutil.rmtree(self._folder, ignore_errors=True)  # what a crash left behind

    def _interrupted(self) -> Upload | None:
        try:
            progress = msgspec.json.decode(self._unfinished.read_bytes(), type=UploadProgress)
        except (OSError, msgspec.DecodeError):
            return None
        problem = "popfilter stopped in the middle of the last upload; " + (
            "what it had learned is kept, so upload the same files again for the rest."
            if progress.learned
            else "upload the files again."
        )
        return Upload("", progress=progress, problem=problem)

    @property
    def too_much(self) -> str:
        return (
            f"An upload may hold up to {MAX_BYTES >> 30} GB in {MAX_FILES:,} files; send it in "
            f"parts, or use `{command_line('train', self._home.settings)}`, which has no limit."
        )

    def check_size(self, size: int, files: int = 0) -> None:
        if size > MAX_BYTES or files > MAX_FILES:
            raise PopfilterError(self.too_much)

    @asynccontextmanager
    async def receiving(self, bucket_id: int | None) -> AsyncIterator[None]:
        """Add files within the block. With no bucket they are learned by folder, after a plan."""
        if self._receiving or (self.latest and self.latest.busy):
            raise PopfilterError("The last upload is still being learned; wait for it to finish.")
        self._receiving = True
        try:
            target = None if bucket_id is None else await self._target(bucket_id)
            await self.dismiss()
            make_private_folder(self._folder)
            self._names, self._size = {}, 0
            yield
            if not self._names:
                raise PopfilterError("Choose one or more mbox, .eml or zip files first.")
            self.latest = Upload(secrets.token_hex(8), "learning" if target else "planning")
            self._job = Job("The upload", self._work(self.latest, target))
        except BaseException:
            await self._clear()
            raise
        finally:
            self._receiving = False

    async def _target(self, bucket_id: int) -> Target:
        async with self._home.database.reading() as sql:
            bucket = await buckets.require_bucket(sql, bucket_id)
        return Target(bucket.name, bucket.junk)

    async def add(self, name: str, blocks: AsyncIterable[bytes]) -> None:
        self.check_size(self._size, len(self._names) + 1)
        path = self._folder / f"{len(self._names):05}"  # nothing of the name reaches the disk
        self._names[path] = name.replace("\0", "")[-200:]
        try:
            with path.open("wb") as file:
                async for block in blocks:
                    self._size += len(block)
                    self.check_size(self._size)
                    await asyncio.to_thread(file.write, block)
        except ConnectionError:
            raise
        except OSError as error:
            raise PopfilterError(
                f"Cannot keep the upload in {self._folder} ({error.strerror}); free some disk "
                f"space, or use `{command_line('train', self._home.settings)}`, which needs none."
            ) from None

    async def accept(self, upload_id: str, names: Mapping[int, str]) -> None:
        """Go ahead with the plan. `names` has a bucket for each row of it that is to be learned."""
        upload = self.latest
        if upload is None or upload.id != upload_id:
            raise PopfilterError("That upload is no longer here; upload the files again.")
        targets = {}
        for number, row in enumerate(upload.plan):
            if name := names.get(number, "").strip():
                proposed = row.target if row.target and row.target.name == name else None
                targets[row.folder] = proposed or await folder_training.target(self._home, name)
        if upload.stage == "waiting" and self._answer:  # or else this is a second press
            upload.stage, upload.progress = "learning", UploadProgress()
            self._answer.set_result(ByFolder(targets))

    async def stop(self) -> None:
        """What was learned so far is kept, and the next start says how much that was."""
        if self._job:
            await self._job.stop()
            await self._clear()

    async def close(self, upload_id: str) -> None:
        """The user stops it, or puts its report away. An old tab cannot stop a newer upload."""
        if (upload := self.latest) and upload.id == upload_id:
            learning = upload.stage == "learning"
            await self.dismiss()
            if learning:
                problem = "You stopped the upload. What it had learned is kept."
                self.latest = Upload("", progress=upload.progress, problem=problem)

    async def dismiss(self) -> None:
        if self._job and self._job.running:
            await self.stop()
        self._forget_unfinished()
        self.latest = None

    async def _work(self, upload: Upload, target: Target | None) -> None:
        def told(progress: UploadProgress) -> None:
            upload.progress = progress

        settings = self._home.settings
        try:
            self._note_start()
            choice: Target | ByFolder | None = target
            if choice is None:
                upload.plan = await in_process(_plan, settings, self._names, progress=told)
                choice = await self._answered(upload) if upload.plan else None
            if choice:
                await in_process(_learn, settings, self._names, choice, progress=told)
            if not upload.progress.sentences:
                upload.problem = "No mail was found there; choose mbox, .eml or zip files."
        except PopfilterError as error:
            upload.problem = f"The upload stopped early. {error}"
        except asyncio.CancelledError:
            upload.stage = "over"
            raise
        except Exception:
            upload.problem = "The upload stopped early, and the log says why."
            raise
        finally:
            if upload.stage != "over":
                self._forget_unfinished()
                await self._clear()
                await self._changed()
                upload.stage = "over"

    async def _answered(self, upload: Upload) -> ByFolder:
        self._answer, upload.stage = asyncio.get_running_loop().create_future(), "waiting"
        try:
            return await asyncio.wait_for(self._answer, _PLAN_SECONDS)
        except TimeoutError:
            upload.id, upload.stage = "", "planning"
            raise PopfilterError("Its plan waited for an hour; upload the files again.") from None

    def _note_start(self) -> None:
        write_private(self._unfinished, msgspec.json.encode(UploadProgress()))

    def _forget_unfinished(self) -> None:
        with contextlib.suppress(OSError):
            self._unfinished.unlink()

    async def _clear(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)


# The rest runs in another process.


def _progress(mail: SavedMail, remarks: list[Remark]) -> UploadProgress:
    listed = [remark.sentence for remark in remarks[:_MAX_REMARKS]]
    return UploadProgress(mail.size, mail.done, 0, [], listed, len(remarks) - len(listed))


async def _plan(
    settings: Settings, names: Names, *, progress: Callable[[UploadProgress], None]
) -> list[Planned]:
    remarks: list[Remark] = []
    mail = SavedMail(names, remarks.append)
    async with open_home(settings) as home:
        plan = await folder_training.plan(home, mail, lambda: progress(_progress(mail, remarks)))
    progress(_progress(mail, remarks))
    return plan


async def _learn(
    settings: Settings,
    names: Names,
    into: Target | ByFolder,
    *,
    progress: Callable[[UploadProgress], None],
) -> None:
    remarks: list[Remark] = []
    mail, noted = SavedMail(names, remarks.append), 0

    def told() -> None:
        nonlocal noted
        learned = training.report.learned + training.report.known
        sentences = training.sentences() if mail.found else []
        now = replace(_progress(mail, remarks), learned=learned, sentences=sentences)
        if learned != noted:
            noted = learned
            write_private(settings.data_dir / _UNFINISHED, msgspec.json.encode(now))
        progress(now)

    async with open_home(settings) as home:
        choice = OneBucket.among(mail.files, into, False) if isinstance(into, Target) else into
        training = folder_training.Training(home, choice)
        await training.run(mail, told)
