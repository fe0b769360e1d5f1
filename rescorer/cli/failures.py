"""How any command ends on a fault that is no one file's: with one line, and nothing overwritten."""

import errno
import os
import sys
from typing import Any, NoReturn

import click

from rescorer.formats.ledger import one_job

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class GuardedGroup(click.Group):
    """A root command. All that it does is one job, from reading the configuration on."""

    def main(self, *args: Any, **settings: Any) -> Any:
        try:
            with one_job():
                return super().main(*args, **settings)
        except MemoryError:
            _fail("ran out of memory; give a smaller input, or use fewer --jobs")
        except OSError as error:
            if error.errno not in _UNWRITABLE:
                raise
            _fail(f"the output cannot be written: {error.strerror}; make room, or write elsewhere")
        finally:
            _drop_unwritten()


def _fail(problem: str) -> NoReturn:
    click.ClickException(problem).show()
    sys.exit(1)


def _drop_unwritten() -> None:
    """Python would try a failed standard output again as it exits, and report that too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
