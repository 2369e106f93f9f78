"""Put the script together."""

from importlib.util import find_spec

from tracewh.errors import TracewhError, missing_extra
from tracewh.integrations.spark import tables
from tracewh.integrations.spark.refusal import Untranslatable
from tracewh.integrations.spark.text import comment
from tracewh.query.library import Library
from tracewh.query.tables import TAGS_TABLE
from tracewh.storage.schema import TABLES

# Without these, an overflow would wrap around, and a product of decimals would lose digits.
_SETTINGS = (
    "SET spark.sql.ansi.enabled = true",
    "SET spark.sql.decimalOperations.allowPrecisionLoss = false",
)


def script(root: str, library: Library, name: str | None = None) -> str:
    """Return Spark SQL that defines every table and view that it can, or what one name needs."""
    if find_spec("sqlglot") is None:
        raise missing_extra("Translating views for Spark", "sqlglot", "spark")
    from tracewh.integrations.spark.translate import Translator

    views = library.view_names()
    if name is None:
        # A warehouse's own views go last, so that one which Spark rejects holds up no other.
        public = (view for view in views if not view.startswith("_"))
        wanted = [
            *TABLES,
            *sorted(public, key=lambda view: not library.definitions[view].is_builtin),
        ]
    elif name.lower() in (*TABLES, *views):
        wanted = [name.lower()]
    elif name.lower() in library.definitions:
        raise TracewhError(f"{name} is a macro. Spark gets it inside the views that use it.")
    else:
        raise TracewhError(library.no_such_view(name))

    translator = Translator(library)
    defined: dict[str, str] = {}
    refused = []
    for view in wanted:
        try:
            if view not in TABLES and TAGS_TABLE in library.behind(view)[0]:
                raise Untranslatable("tags are not among the script's tables")
            defined |= translator.statements(view)
        except Untranslatable as error:
            if name is not None:
                raise TracewhError(
                    f"{view} does not translate to Spark: {error}. "
                    f"`tracewh materialize {view}` writes it as Parquet, which Spark reads."
                ) from error
            refused.append(f"  {view}: {error}")

    notes = [
        "A tracewh warehouse as temporary views for Spark SQL.",
        "They show the ranks that are committed when this runs. Run it again after an ingest.",
    ]
    if refused:
        notes += ["", "These views do not translate. `tracewh materialize` writes them as Parquet."]
        notes += sorted(refused)
    statements = [*_SETTINGS, *tables.statements(root, list(defined)), *defined.values()]
    header = "\n".join(comment(note).rstrip() for note in notes)
    return "\n\n".join([header, *(f"{statement};" for statement in statements if statement)])
