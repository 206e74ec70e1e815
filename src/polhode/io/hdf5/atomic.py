"""Changes to a file that take effect whole or not at all, whenever the process dies or the disk fills.

HDF5 makes no such promise, so it edits a `Draft`, which keeps the changed pages in memory. To commit them:

1. pages past the old end are written, which leaves the old content as it was;
2. the other pages are appended as a log, with a checksum;
3. those are written in place, and the log is cut off.

A file that ends in a whole log is read with the log's pages in place of its own.
"""

import contextlib
import io
import os
import struct
import zlib
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

PAGE = 16384
_MARK = b"polhode log"
_FOOT = struct.Struct(f"<QQI{len(_MARK)}s")  # The number of pages, the file's size, their CRC-32, the mark.


class Draft(io.RawIOBase):
    """A file as last committed, with the changes since. `file` must be unbuffered."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position = file, 0
        self._pages: dict[int, bytearray] = {}
        self._size = file.seek(0, os.SEEK_END)
        self._take_log()

    def _take_log(self) -> None:
        end = self._size - _FOOT.size
        count, size, checksum, mark = _FOOT.unpack(self._stored(max(end, 0), _FOOT.size))
        length = count * (PAGE + 8)
        if (
            mark != _MARK
            or size + length > end
            or zlib.crc32(log := self._stored(end - length, length)) != checksum
        ):
            return
        self._size = size
        for k in range(0, length, PAGE + 8):
            self._pages[int.from_bytes(log[k : k + 8], "little")] = log[k + 8 : k + 8 + PAGE]

    def _stored(self, offset: int, count: int) -> bytearray:
        self._file.seek(offset)
        return bytearray(self._file.read(count).ljust(count, b"\0"))

    def _page(self, number: int) -> bytearray:
        return self._pages.get(number) or self._stored(number * PAGE, PAGE)

    @property
    def is_blank(self) -> bool:
        """Whether nothing was ever committed."""
        return not any(self._page(0))

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer).cast("B")
        count, done = max(min(len(view), self._size - self._position), 0), 0
        while done < count:
            number, offset = divmod(self._position + done, PAGE)
            part = min(count - done, PAGE - offset)
            view[done : done + part] = self._page(number)[offset : offset + part]
            done += part
        self._position += count
        return count

    def write(self, content: "ReadableBuffer") -> int:
        view, done = memoryview(content).cast("B"), 0
        while done < len(view):
            number, offset = divmod(self._position + done, PAGE)
            part = min(len(view) - done, PAGE - offset)
            self._pages.setdefault(number, self._page(number))[offset : offset + part] = view[
                done : done + part
            ]
            done += part
        self._position += done
        self._size = max(self._size, self._position)
        return done

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        return self._size

    def commit(self) -> None:
        """After a failure the file is as it was, or else as it should be, and the draft is of no more use."""
        self._log()
        self.apply()

    def apply(self) -> None:
        """Write in place. On a fresh draft, this finishes a commit that was cut short after its log."""
        for number in sorted(self._pages):
            self._put(number * PAGE, self._pages[number][: max(self._size - number * PAGE, 0)])
        os.fsync(self._file.fileno())
        self._file.truncate(self._size)
        self._pages = {}

    def _log(self) -> None:
        old_size = self._file.seek(0, os.SEEK_END)
        first_new = max(-(-old_size // PAGE), 1)  # The first page comes last, so a new file stays blank.
        try:
            for number in sorted(self._pages):
                if number >= first_new:
                    self._put(number * PAGE, self._pages.pop(number))
            os.fsync(self._file.fileno())
            log = b"".join(number.to_bytes(8, "little") + page for number, page in self._pages.items())
            start = max(self._file.seek(0, os.SEEK_END), self._size, first_new * PAGE)
            self._put(start, log + _FOOT.pack(len(self._pages), self._size, zlib.crc32(log), _MARK))
            os.fsync(self._file.fileno())
        except OSError:
            with contextlib.suppress(OSError):
                self._file.truncate(old_size)
            raise

    def _put(self, offset: int, content: bytes | bytearray) -> None:
        self._file.seek(offset)
        view = memoryview(content)
        while view:
            view = view[self._file.write(view) :]
