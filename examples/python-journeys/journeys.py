"""Ask for an export, wait until it is done, and look for it in the database."""

import sqlite3
from contextlib import closing

from loadproof import Session


def stored_rows(path: str, number: int) -> list[tuple[int]]:
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT rows FROM exports WHERE id = ?", (number,)).fetchall()


async def export(session: Session) -> None:
    rows = session.data["rows"]
    job = (await session.post("/exports", name="ask", json={"rows": rows}, status=202)).json()
    session.record("backlog", job["waiting"])

    async def is_done() -> bool:
        reply = await session.get(f"/exports/{job['id']}", name="look")
        return bool(reply.json()["state"] == "done")

    await session.poll("exported", is_done, every=0.05, timeout=5)
    found = await session.call("stored", stored_rows, f"{session.data['run']['scratch']}/exports.db", job["id"])
    session.check(found == [(rows,)], "the database lacks an export that is done")
