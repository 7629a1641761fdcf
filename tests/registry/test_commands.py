import os
import pty
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from outl_fs.registry import routes
from outl_fs.registry.messages import Location, Publish
from outl_fs.system import ulid
from tests.support.machine import Machine
from tests.support.registry import Person, claim, new_name

EXTRA = {"cryptography", "httptools", "httpx", "psycopg", "psycopg_pool", "starlette", "uvicorn"}


def located(registry, value):
    """The URL of a new workspace with this git location."""
    client = Person().at(registry)
    name = claim(client)
    client.send(routes.PUBLISH, Publish(name.workspace_id, 1, Location("git", value)))
    return name.url


def in_a_terminal(machine, *arguments):
    ours, theirs = pty.openpty()
    shown = b""
    with machine.start(*arguments, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    return shown.decode()


def test_one_url_opens_each_members_own_copy(registry, machine, notes, tmp_path):
    name, git = new_name(), "git@git.example:team/handbook.git"
    options = "--server", registry.url, "--git", git
    url = machine.data("-w", notes, "registry", "claim", name, *options)["url"]
    assert url == f"{registry.url}/{name}"
    other, copy = Machine(tmp_path / "other"), tmp_path / "elsewhere" / "handbook"

    missing = other.error("-w", url, "page", "list")
    assert missing["code"] == "NO_WORKSPACE"
    assert f"git clone -- {git}" in str(missing) and "outl workspace add PATH" in str(missing)

    other.run("workspace", "add", shutil.copytree(notes, copy))
    machine.run("-w", url, "daily", "append", "--text", "from Ada")
    other.run("-w", url, "daily", "append", "--text", "from Ben")
    for root, own, foreign in [(notes, "from Ada", "from Ben"), (copy, "from Ben", "from Ada")]:
        text = "".join(page.read_text() for page in root.rglob("*.md"))
        assert own in text and foreign not in text

    other.run("workspace", "add", shutil.copytree(copy, tmp_path / "second"))
    assert other.error("-w", url, "page", "list")["code"] == "AMBIGUOUS_REF"


def test_a_hostile_location_stays_text_in_a_terminal(registry, machine, tmp_path):
    value = "[bold]a[/bold];$(touch ran)'"
    url = located(registry, value)
    assert f"git {value}" in in_a_terminal(machine, "registry", "resolve", url)
    advice = re.search("`(git clone .*?)`", in_a_terminal(machine, "-w", url, "page", "list"))
    assert shlex.split(advice[1]) == ["git", "clone", "--", value]
    assert not (tmp_path / "ran").exists()


def test_the_key_is_private_stable_and_never_replaced(machine):
    first = machine.data("registry", "whoami")
    file = Path(first["key_file"])
    pem = file.read_bytes()
    assert file.is_relative_to(machine.home)
    assert file.stat().st_mode & 0o777 == 0o600
    assert machine.data("registry", "whoami") == first

    file.write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
    assert machine.data("registry", "whoami") == first

    for damaged in (pem[:60], b""):
        file.write_bytes(damaged)
        assert machine.error("registry", "whoami")["code"] == "BAD_KEY"
        assert file.read_bytes() == damaged


def test_without_the_extra_commands_say_how_to_install_it(registry, machine, tmp_path):
    hiding = f"import sys\nsys.modules.update(dict.fromkeys({sorted(EXTRA)}))\n"
    (tmp_path / "sitecustomize.py").write_text(hiding)
    for command in ("registry", "registry whoami", "registry serve", f"-w {registry.url}/a doctor"):
        done = machine.run(*command.split(), status=1, env={"PYTHONPATH": str(tmp_path)})
        assert "outl-fs[registry]" in done.stderr and "pip install '.[registry]'" in done.stderr


def test_other_commands_import_nothing_of_the_extra(machine, notes):
    for command in (["--help"], ["doctor", notes], ["-w", notes, "daily", "append", "--text", "a"]):
        log = machine.run(*command, env={"PYTHONVERBOSE": "1"}).stderr
        imported = set(re.findall(r"^import '([\w.]+)'", log, re.MULTILINE))
        assert "outl_fs.cli.main" in imported
        assert imported & {*EXTRA, "outl_fs.registry", "outl_fs.cli.registry"} == set()


@pytest.fixture
def certificates(tmp_path):
    """The files of a new authority, and of a certificate and key that it gave to localhost."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def issue(subject, holder, extension):
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=Authority"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=holder.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        ).add_extension(extension, critical=True)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(pem)

    contents = {
        "authority": issue("Authority", authority_key, x509.BasicConstraints(True, None)),
        "chain": issue("localhost", key, x509.SubjectAlternativeName([x509.DNSName("localhost")])),
        "key": key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    return [tmp_path / name for name in contents]


def test_https_needs_a_trusted_certificate_for_that_host(
    postgres, registries, machine, certificates
):
    authority, chain, key = certificates
    dsn, trust = postgres.dsn(postgres.new_database()), {"SSL_CERT_FILE": str(authority)}
    options = "--certificate", chain, "--certificate-key", key
    url = registries.launch(dsn, *options, host="localhost").wait().url
    assert url.startswith("https://localhost:")
    assert machine.data("registry", "whoami", "--server", url, env=trust)["server"] == url
    for server, env in [(url, {}), (url.replace("localhost", "127.0.0.1"), trust)]:
        refused = machine.error("registry", "whoami", "--server", server, env=env)
        assert "CERTIFICATE_VERIFY_FAILED" in refused["message"]


def test_a_repeated_transfer_succeeds_only_for_its_author(registry, machine, notes, tmp_path):
    url, colleague = f"{registry.url}/{new_name()}", Person().user
    machine.run("registry", "claim", url, "-w", notes)
    transfer = "registry", "transfer", url, colleague
    assert [machine.data(*transfer)["changed"] for _ in range(2)] == [True, False]
    assert Machine(tmp_path / "stranger").error(*transfer)["code"] == "NOT_OWNER"


def test_a_refused_claim_with_a_location_leaves_nothing_behind(registry, machine):
    other, free, ours = Person().at(registry), new_name(), ulid.fresh()
    theirs = claim(other)
    command = "registry", "claim", "--server", registry.url, "--syncthing", "abcde-fghij"
    assert machine.error(*command, theirs.name, "-w", ours)["code"] == "NAME_TAKEN"
    assert other.registration(ours) is None
    assert machine.error(*command, free, "-w", theirs.workspace_id)["code"] == "NOT_OWNER"
    assert claim(other, name=free).active


def test_reactivating_a_name_keeps_its_target_on_another_server(three, machine):
    far, url = claim(Person().at(three[1])), f"{three[0].url}/{new_name()}"
    machine.run("registry", "claim", url, "--to", far.url)
    machine.run("registry", "deactivate", url)
    assert machine.data("registry", "retarget", url, "-w", far.workspace_id)["target"] == far.url
    assert Person().at(three[0]).registration(far.workspace_id) is None
