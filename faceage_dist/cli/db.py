"""`faceage db`: build, inspect and change databases."""

from typing import Annotated, Any

import typer

from faceage_dist.cli.common import Address, Db, Json, Out, Workers, aligned, emit

app = typer.Typer(help="Build, inspect and change databases of people at known ages.")

RequiredDb = Annotated[str, typer.Option("--db", help="The database: a folder or an s3:// URL.")]

_LISTED = 50


def _listing(title: str, items: list[str]) -> list[str]:
    more = [f"  and {len(items) - _LISTED:,} more; --json lists them all"] * (len(items) > _LISTED)
    return [f"{title} ({len(items):,}):", *(f"  {item}" for item in items[:_LISTED]), *more] if items else []


@app.command("import")
def import_(
    photos: Annotated[str, typer.Argument(metavar="SOURCE", help="A folder, a zip or a CSV manifest.")],
    db: RequiredDb,
    metadata: Annotated[str | None, typer.Option(help="A CSV table of labels by subject or by photo.")] = None,
    source: Annotated[str | None, typer.Option(help="What to call the source; by default its file name.")] = None,
    ray: Annotated[bool | None, typer.Option(help="Work on an embedded Ray; by default large imports do.")] = None,
    address: Address = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Add the photos that are new to a database, creating it if need be.

    \b
    Example: faceage db import fgnet --metadata fgnet/subjects.csv --db fgnet.zarr
    """
    from faceage_dist.workflows.databases import import_photos

    done = import_photos(photos, db, metadata, source_name=source, ray=ray, address=address, workers=workers)
    counts = {
        "already there": done["already_there"],
        "with new labels": done["relabelled"],
        "with new landmarks": done["corrected"],
    }
    lines = [
        f"Added {done['added']:,} photos" + "".join(f"; {n:,} {what}" for what, n in counts.items() if n) + ".",
        "Labels read as: " + ", ".join(f"{layout} ({n:,})" for layout, n in done["layouts"].items()) + ".",
        *_listing("Could not be used", [f"{item['file']}: {item['reason']}" for item in done["skipped"]]),
        *_listing("Left out as duplicates", [f"{item['file']}: {item['reason']}" for item in done["duplicates"]]),
    ]
    if unmatched := done["unmatched_metadata"]:
        lines.append(f"{len(unmatched):,} rows of {metadata} match no photo, such as {', '.join(unmatched[:5])}.")
    if paired := done["points"].get("paired"):
        lines.append(
            f"{paired:,} photos have points in another markup, which is learned from the faces detected there."
        )
    lines.append(f"{db} holds {done['photos']:,} photos of {done['subjects']:,} subjects.")
    if done["without_age"]:
        lines.append(
            f"Without an age, and so unused until --metadata or a manifest gives one: {done['without_age']:,}."
        )
    emit(as_json, done, "\n".join(lines))


def _coverage_table(about: dict[str, Any]) -> str:
    bands = list(about["by_age"])
    table = [["", "subjects", "photos", *bands]]
    groups = [("all", about)] + [
        (f"{title} {name}", group)
        for title, key in (("source", "sources"), ("gender", "genders"), ("group", "ethnicities"))
        for name, group in about[key].items()
    ]
    for name, group in groups:
        counts = [group["subjects"], group["photos"], *(group["by_age"].get(band, "-") for band in bands)]
        table.append([name, *map(str, counts)])
    return aligned(table)


@app.command()
def info(db: Db = None, as_json: Json = False) -> None:
    """Show how many photos there are at each age, by source, gender and group.

    Example: faceage db info --db fgnet.zarr
    """
    from faceage_dist.workflows.databases import describe_database

    about = describe_database(db)
    ages = "aged {:g} to {:g}".format(*about["age_range"]) if about["age_range"] else "of unknown age"
    people = "invented people" if about["invented"] else "subjects"
    lines = [
        f"{about['database']} (format {about['format']}, revision {about['revision']})",
        f"{about['photos']:,} photos ({about['grey']:,} grey) of {about['subjects']:,} {people} {ages}; "
        f"{about['subjects_at_several_ages']:,} of them at several ages",
        "",
        _coverage_table(about),
    ]
    emit(as_json, about, "\n".join(lines))


@app.command()
def check(
    db: RequiredDb,
    drop_damaged: Annotated[
        bool, typer.Option("--drop-damaged", help="Drop the damaged parts, so that their photos can be imported again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Verify every stored byte. The exit status is 1 if damage remains.

    Example: faceage db check --db fgnet.zarr
    """
    from faceage_dist.workflows.databases import check_database

    found = check_database(db, drop_damaged)
    lines = _listing("Damaged", [f"{item['reason']} (a part of {item['photos']} photos)" for item in found["problems"]])
    if found["ok"]:
        lines.append(f"All {found['photos']:,} photos are whole.")
    elif drop_damaged:
        lines.append(f"Dropped {found['dropped']:,} photos; import their sources again.")
    else:
        lines.append("Restore those files from a copy, or use --drop-damaged and import the photos again.")
    lines += _listing("Left by an interrupted command, until the next import or removal", found["leftovers"])
    emit(as_json, found, "\n".join(lines))
    raise typer.Exit(0 if found["ok"] or drop_damaged else 1)


@app.command()
def export(db: RequiredDb, out: Out, as_json: Json = False) -> None:
    """Write the original photos, their points and a manifest to a new folder, which imports again.

    Example: faceage db export --db fgnet.zarr --out exported
    """
    from faceage_dist.workflows.databases import export_database

    done = export_database(db, out)
    emit(as_json, done, f"Wrote {done['photos']:,} photos and manifest.csv to {done['out']}.")


@app.command()
def remove(
    subjects: Annotated[list[str], typer.Argument(metavar="SUBJECT...", help="An id, or SOURCE/ID.")],
    db: RequiredDb,
    as_json: Json = False,
) -> None:
    """Erase people's photos and labels, and everything that was fitted on them. This can't be undone.

    Example: faceage db remove fgnet/001 --db fgnet.zarr
    """
    from faceage_dist.workflows.databases import remove_subjects

    done = remove_subjects(db, subjects)
    text = f"Erased {', '.join(done['removed'])}: {done['removed_photos']:,} photos. {done['photos']:,} remain."
    emit(as_json, done, text)
