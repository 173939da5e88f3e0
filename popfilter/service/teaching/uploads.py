"""Learning from saved mail that was uploaded. The files are private, and removed afterwards."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path

from popfilter.files import make_private_folder
from popfilter.mail.mailboxes import SINGLE_MESSAGE
from popfilter.models import Bucket, PopfilterError
from popfilter.service.home import Home
from popfilter.service.services import Services
from popfilter.service.teaching.labelling import TrainingReport
from popfilter.service.teaching.saved_mail import Progress, Remark, read_mail, train
from popfilter.service.workers import BATCH

log = logging.getLogger(__name__)

MAX_BYTES = 2 * 1024**3
MAX_FILES = 10_000
TOO_MUCH = (
    f"An upload may hold up to {MAX_BYTES >> 30} GB in {MAX_FILES:,} files; send it in parts, or "
    "use `popfilter train`, which has no limit."
)
_MAX_REMARKS = 20
_FOLDER = ".popfilter-uploads"  # it is emptied unasked, so it must be nobody else's


def check_size(size: int, files: int = 0) -> None:
    if size > MAX_BYTES or files > MAX_FILES:
        raise PopfilterError(TOO_MUCH)


class Upload:
    def __init__(self, folder: Path, bucket: Bucket) -> None:
        self.bucket = bucket
        self.names: dict[Path, str] = {}  # the user's name for each file
        self.progress = Progress()
        self.report = TrainingReport()
        self.remarks: list[str] = []
        self.unlisted_remarks = 0
        self.done = False
        self._folder = folder
        self._size = 0

    async def add(self, name: str, blocks: AsyncIterable[bytes]) -> None:
        check_size(self._size, len(self.names) + 1)
        # Nothing of the name reaches the disk, except whether it promises a single message.
        single = name.lower().endswith(SINGLE_MESSAGE)
        path = self._folder / f"{len(self.names):05}.{'eml' if single else 'mbox'}"
        self.names[path] = name[:200]
        try:
            with path.open("wb") as file:
                async for block in blocks:
                    self._size += len(block)
                    check_size(self._size)
                    await asyncio.to_thread(file.write, block)
        except ConnectionError:
            raise
        except OSError as error:
            raise PopfilterError(
                f"Cannot keep the upload in {self._folder} ({error.strerror}); free some disk "
                "space, or use `popfilter train`, which needs none."
            ) from None

    def remark(self, remark: Remark) -> None:
        if len(self.remarks) >= _MAX_REMARKS:
            self.unlisted_remarks += 1
            return
        path = next((path for path in self.names if str(path) in remark.sentence), None)
        sentence = remark.sentence
        self.remarks.append(sentence.replace(str(path), self.names[path]) if path else sentence)


class Uploads:
    """One at a time."""

    max_bytes, max_files, too_much = MAX_BYTES, MAX_FILES, TOO_MUCH

    def __init__(self, services: Services) -> None:
        self.latest: Upload | None = None
        self._services = services
        self._folder = services.home.settings.data_dir / _FOLDER
        self._receiving = False
        self._task: asyncio.Task[None] | None = None
        shutil.rmtree(self._folder, ignore_errors=True)  # what a crash left behind

    @asynccontextmanager
    async def receiving(self, bucket: Bucket) -> AsyncIterator[Upload]:
        """The learning begins when the block ends, and goes on in the background."""
        if self._receiving or (self._task and not self._task.done()):
            raise PopfilterError("The last upload is still being learned; wait for it to finish.")
        make_private_folder(self._folder)
        upload, self._receiving = Upload(self._folder, bucket), True
        try:
            yield upload
            if not upload.names:
                raise PopfilterError("Choose one or more mbox or .eml files first.")
            self.latest, self._task = upload, asyncio.create_task(self._learn(upload))
        except BaseException:
            await self._clear()
            raise
        finally:
            self._receiving = False

    async def stop(self) -> None:
        """What was learned so far is kept."""
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self.latest = None

    async def _learn(self, upload: Upload) -> None:
        try:
            await _train(self._services.home, upload)
        except PopfilterError as error:
            upload.remarks.insert(0, f"The learning stopped early. {error}")
        except Exception:
            log.exception("Learning from an upload failed.")
            upload.remarks.insert(0, "The learning stopped early, and the log says why.")
        finally:
            await self._clear()
        await self._services.changed()
        upload.done = True

    async def _clear(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)


async def _train(home: Home, upload: Upload) -> None:
    mail = read_mail(upload.names, upload.remark, upload.progress)
    # In a thread, since a batch with large attachments is a lot to read past.
    while batch := await asyncio.to_thread(lambda: list(islice(mail, BATCH))):
        await train(home, upload.bucket, batch, upload.report, parallel=False)
