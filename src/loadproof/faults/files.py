"""`corrupt_file` and `remove_file`, within the scratch folder. The undo puts back the file as it was."""

import asyncio
import secrets
import shutil
from pathlib import Path
from random import Random

from loadproof.faults.injection import Injection, Proof
from loadproof.language.text import counted
from loadproof.language.units import show
from loadproof.plan.faults import Fault
from loadproof.rig.commands import BlockedError
from loadproof.rig.undoing import Move, ResidueError, Restore

MAX_BYTES = 2**30
_HEAD_BYTES = 512
_BLOCK_BYTES = 4096


class FileFault(Injection):
    _undo: tuple[Move | Restore, int] | None = None
    _proof = Proof(False, "it could not be applied")

    async def apply(self, level: Fault) -> None:
        name = level.scratch_path
        root, path = self._find(Path(name))
        if path.is_file() and path.stat().st_nlink > 1:
            raise BlockedError(
                f"{name} has another name, perhaps outside the scratch folder. Have setup copy the file."
            )
        if not path.is_file():
            self._proof = Proof(False, f"the scratch folder had no file {name}")
        elif level.type == "remove_file":
            self._remove(path, _stash_in(root))
        else:
            await self._corrupt(path, _stash_in(self.rig.scratch))

    async def undo(self) -> Proof:
        if self._undo:
            try:
                await asyncio.to_thread(self._undo[0].undo)
            except OSError as error:
                raise ResidueError(f"{self.fault.scratch_path} could not be put back: {error.strerror}") from None
            self.rig.site.journal.strike(self._undo[1])
        return self._proof

    def _find(self, name: Path) -> tuple[Path, Path]:
        """The top of the file's own disk, and the file. A folder that `disk_full` uses is a disk of its own."""
        root = path = self.rig.scratch
        for part in (*reversed(name.parents[:-1]), name):
            path, parent = self.rig.confinement.reach(self.rig.scratch / part), path
            if path.parent != parent:
                root = path
            elif path.is_symlink():
                raise BlockedError(f"{part} is a link, and may lead out of the scratch folder. Have setup copy it.")
        return root, path

    def _journal(self, entry: Move | Restore) -> None:
        self._undo = entry, self.rig.site.journal.note(entry)

    def _remove(self, path: Path, stash: Path) -> None:
        self._journal(Move(str(stash), str(path)))
        path.rename(stash)
        self._proof = Proof(True, f"{self.fault.scratch_path} ({show(stash.stat().st_size, 'bytes')}) was gone")

    async def _corrupt(self, path: Path, stash: Path) -> None:
        name, size = self.fault.scratch_path, path.stat().st_size
        if size > min(MAX_BYTES, shutil.disk_usage(stash.parent).free // 2):
            raise BlockedError(
                f"{name} has {show(size, 'bytes')}, and the copy for the undo may take 1 GiB or half the free disk. "
                "Use a smaller file."
            )
        await asyncio.to_thread(shutil.copyfile, path, stash)
        self._journal(Restore(str(stash), str(path)))
        changed = await asyncio.to_thread(_garble, path, Random(f"{self.seed} {self.name}"))
        self._proof = Proof(changed > 0, f"changed {counted(changed, 'byte')} of {name} ({show(size, 'bytes')})")


def _stash_in(scratch: Path) -> Path:
    (scratch / ".originals").mkdir(mode=0o700, exist_ok=True)
    return scratch / ".originals" / secrets.token_hex(6)


def _garble(path: Path, random: Random) -> int:
    """Change each byte of the head, where formats keep their magic numbers, and one byte in each later block."""
    size = path.stat().st_size
    later = (random.randrange(at, min(at + _BLOCK_BYTES, size)) for at in range(_HEAD_BYTES, size, _BLOCK_BYTES))
    changed = 0
    with path.open("r+b", buffering=0) as file:
        for place in (*range(min(size, _HEAD_BYTES)), *later):
            file.seek(place)
            if old := file.read(1):
                file.seek(place)
                changed += file.write(bytes([old[0] ^ random.randint(1, 255)]))
    return changed


INJECTIONS: dict[str, type[Injection]] = {"corrupt_file": FileFault, "remove_file": FileFault}
