"""recall.py forget, which must work on a full disk: it is how the user gets room back."""

from __future__ import annotations

import contextlib
from argparse import Namespace

from sight.cli.console import emit, note
from sight.cli.recall_pictures import find_pictures
from sight.errors import EXIT_DONE, EXIT_NO, UsageError
from sight.records.times import parse_time
from sight.store.archive import Scope
from sight.store.database import Database, StoreError, StoreFullError
from sight.store.forget import forget, forget_everything, last_seen
from sight.store.names import images_from_same_files, images_named
from sight.store.pictures import Pictures
from sight.text import clip, counted


def run_forget(home: str, options: Namespace) -> int:
    if [bool(options.images), options.older_than is not None, options.all].count(True) != 1:
        raise UsageError("forget takes exactly one of: ids, --older-than AGE, --all")
    cutoff = Scope().until if options.older_than is None else parse_time(options.older_than)
    with contextlib.closing(Database(home)) as database:
        try:
            known, named, related = _look_up(database, options.images)
        except StoreError as error:
            known, named, related = _look_up_without_writing(home, options, error)
        if named:
            targets = list(dict.fromkeys(one for images in named.values() for one in images if one in known))
        else:
            targets = [image for image, at in known.items() if at < cutoff]
        if not (named or options.yes):
            raise UsageError(
                f"this would erase {len(targets):,} of {counted(len(known), 'picture')}, with their answers, "
                "records and confirmed values; nothing was erased",
                "Add --yes if the user wants that.",
            )
        (forget_everything if options.all else forget)(database, targets, 0 if named else cutoff)
    emit(f"forgot {counted(len(targets), 'picture')}; {len(known) - len(targets):,} left")
    if related:
        note(f"masked or other versions are still stored: {clip(' '.join(related), 300)}")
    unknown = [images[0] for images in named.values() if known.keys().isdisjoint(images)]
    if unknown:
        note(f"nothing is stored about {clip(', '.join(unknown), 300)}")
    return EXIT_NO if unknown else EXIT_DONE


_Found = tuple[dict[str, int], dict[str, list[str]], list[str]]


def _look_up(database: Database, arguments: list[str]) -> _Found:
    """All pictures with their last use, those that each argument names, and others of the same names."""
    named = find_pictures(database, arguments)
    chosen = [image for images in named.values() for image in images]
    namesakes = (image for path in arguments for image in images_named(database, path, failed_only=False))
    related = sorted({*images_from_same_files(database, chosen), *namesakes}.difference(chosen))
    return last_seen(database), named, related


def _look_up_without_writing(home: str, options: Namespace, error: StoreError) -> _Found:
    """Even to open a store takes room, and an old one may lack tables until it is migrated."""
    try:
        with contextlib.closing(Database(home, latest=True, read_only=True)) as database:
            return _look_up(database, options.images)
    except StoreError:
        if isinstance(error, StoreFullError) and options.all and options.yes:
            return dict.fromkeys(Pictures(home).names(), 0), {}, []
        raise error from None
