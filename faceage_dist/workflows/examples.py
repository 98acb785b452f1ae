"""The database's people whom `--examples` chooses or bars."""

from collections.abc import Iterable

from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError


def parse_examples(examples: str | Iterable[str]) -> tuple[str, ...]:
    """Each wish by itself, from several or from text such as "002,not:007"."""
    parts = examples.split(",") if isinstance(examples, str) else examples
    return tuple(filter(None, map(str.strip, parts)))


def chosen_and_barred(
    database: Database, examples: str | Iterable[str], left_out: frozenset[str] = frozenset()
) -> tuple[frozenset[str], frozenset[str]]:
    wishes = parse_examples(examples)
    chosen = frozenset().union(*(_people(database, wish) for wish in wishes if not wish.startswith("not:")))
    barred = frozenset().union(*(_people(database, wish[4:]) for wish in wishes if wish.startswith("not:")))
    if chosen and chosen.isdisjoint(database.catalog.person[Population(database, left_out, barred).usable]):
        raise InputError(f"examples {','.join(wishes)}: everyone chosen is left out, barred or of unknown age")
    return chosen, barred


def _people(database: Database, wish: str) -> set[str]:
    """One person by id, or everyone with FIELD=VALUE in their metadata."""
    name, equals, value = (part.strip().casefold() for part in wish.partition("="))
    if not equals:
        return {database.find_person(wish)}
    catalog = database.catalog
    if name in ("gender", "ethnicity", "source"):
        values = getattr(catalog, name)
    else:
        values = [{key.casefold(): text for key, text in fields.items()}.get(name, "") for fields in catalog.fields]
    people = {str(person) for person, text in zip(catalog.person, values, strict=True) if str(text).casefold() == value}
    if not people:
        raise InputError(f"{database.location}: nobody has {wish}")
    return people
