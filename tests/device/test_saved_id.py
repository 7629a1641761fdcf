"""A `workspace-id` that an editor has saved is the same id to identity."""

import pytest

from outl_fs.device.observation import observe_roots


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_root_is_seen_to_hold_its_id_in_any_encoding(tmp_path, encoding):
    (tmp_path / ".outl").mkdir()
    (tmp_path / ".outl/workspace-id").write_bytes("garden\r\n".encode(encoding))
    assert observe_roots([str(tmp_path)])[str(tmp_path)].workspace_id == "garden"
