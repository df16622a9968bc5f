"""The plan's section for a database of the rig."""

from pydantic import Field

from loadproof.plan.fields import Many, OsText, Text
from loadproof.plan.tables import Tables


class Database(Tables):
    """A database of the rig: one of sqlite and postgres."""

    sqlite: OsText | None = Field(None, description="Its file, within {{run.scratch}}.")
    postgres: Text | None = Field(None, description="Its URL, with the port of one of the services.")
    used_by: Many[Text] = Field((), description="The services that query it. The first one's setup makes its schema.")
    record_queries: bool = Field(True, description="False for a database that is declared only for its tables.")
