from pathlib import Path

from outl_fs.device import locations


def test_the_library_cannot_reach_the_real_directories(tmp_path):
    for directory in (
        locations.store_directory(),
        locations.state_directory(),
        locations.global_config_directory(),
        Path.home(),
    ):
        assert directory.is_relative_to(tmp_path)


def test_a_subprocess_cannot_either_even_without_the_device_variable(machine, tmp_path):
    for env in ({}, {"OUTL_DEVICE_DIR": ""}):
        info = machine.data("device", "info", env=env)
        assert Path(info["device_dir"]).is_relative_to(tmp_path)
        assert Path(info["state_dir"]).is_relative_to(tmp_path)
