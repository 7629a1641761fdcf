from outl_fs.system import host

UUID = "4C4C4544-0042-3510-8052-B4C04F4E3132"


def test_macos_output_yields_the_platform_uuid():
    output = f'  "IOPlatformSerialNumber" = "C02"\n      "IOPlatformUUID" = "{UUID}"\n'
    assert host.raw_from_ioreg(output) == UUID
    assert host.raw_from_ioreg("") == ""


def test_windows_output_yields_the_machine_guid():
    output = f"\r\nHKEY_LOCAL_MACHINE\\SOFTWARE\r\n    MachineGuid    REG_SZ    {UUID}\r\n\r\n"
    assert host.raw_from_registry(output) == UUID


def test_linux_takes_the_first_readable_file_even_if_it_is_empty(fs):
    fs.create_file("/var/lib/dbus/machine-id", contents="from dbus")
    assert host.raw_from_files() == "from dbus"
    fs.create_file("/etc/machine-id")
    assert host.raw_from_files() == ""


def test_the_fillers_in_system_images_identify_nothing():
    assert host.host_from(UUID).distinctive
    assert not any(host.host_from(raw).distinctive for raw in ("", "uninitialized", "0" * 32))
