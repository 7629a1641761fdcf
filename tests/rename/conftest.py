import pytest

from tests.support.folders import PlainFolder


class Notes(PlainFolder):
    def files(self):
        """Every file's bytes, and None for a folder."""
        paths = sorted(self.root.rglob("*"))
        return {
            p.relative_to(self.root).as_posix(): p.read_bytes() if p.is_file() else None
            for p in paths
        }

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def rename(self, *arguments, status=0):
        return self.data("rename", *arguments, status=status)


@pytest.fixture
def vault(tmp_path):
    return Notes(tmp_path / "vault", {".obsidian/": ""})
