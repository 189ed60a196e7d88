"""Opening users' files, with errors that name the file. Zip archives are read in place."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from isal.igzip_lib import IsalError
from xopen import xopen

from genotok.errors import InputError

_ESCAPES = re.compile(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.($|[/\\])")
_DAMAGE: Any = (EOFError, zlib.error, IsalError, BadGzipFile)


@contextmanager
def open_input(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    try:
        if binary:
            with xopen(path, "rb", threads=0) as raw:
                yield raw
        else:
            with xopen(path, "rt", threads=0, encoding="utf-8-sig", newline="") as text:
                yield text
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(str(error.strerror).lower(), error.filename or path) from None
    except _DAMAGE as error:
        raise InputError(f"the compressed file is cut off or damaged ({error})", path) from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8", path) from None


@contextmanager
def open_zip(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            if member := next(filter(_ESCAPES.search, archive.namelist()), None):
                raise InputError(f"holds {member!r}, a path that escapes its folder", path)
            yield archive
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(str(error.strerror).lower(), path) from None
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"the zip archive is cut off or damaged ({error})", path) from None
    except RuntimeError as error:  # a password, or a compression that Python lacks
        raise InputError(f"the zip archive cannot be read ({error})", path) from None
