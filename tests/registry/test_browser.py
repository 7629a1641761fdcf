import os
import subprocess
import tempfile
from html.parser import HTMLParser
from urllib.parse import quote

import pytest

from outl_fs.registry import routes
from outl_fs.registry.messages import Location, Publish
from outl_fs.registry.mover import Mover
from outl_fs.system import ulid
from tests.support.needs import need_programs
from tests.support.registry import Person, claim

FLAGS = [
    *("--headless", "--dump-dom", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
OUR_TAGS = {"html", "head", "meta", "title", "style", "body", "h1", "h2", "p", "pre"}
HOSTILE = "</pre><script>document.title='ran'</script><img src=x onerror=\"alert(1)\">&amp;{body}"


class Page(HTMLParser):
    """Chromium's document, as its tags and pieces of text."""

    def __init__(self, dom):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(dom)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def browse(tmp_path):
    need_programs("chromium")

    def visit(url):
        profile = f"--user-data-dir={tempfile.mkdtemp(dir=tmp_path)}"
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = ["chromium", *FLAGS, profile, *as_root, url]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == 0, done.stderr
        return Page(done.stdout)

    return visit


def test_the_page_says_what_a_url_names_and_shows_its_location_as_text(registry, browse):
    client = Person().at(registry)
    name = claim(client)
    client.send(routes.PUBLISH, Publish(name.workspace_id, 1, Location("git", HOSTILE)))
    page = browse(name.url)
    assert f"This address names the outl workspace {name.workspace_id}." in page.texts
    assert f"outl -w {name.url} page list" in page.texts
    assert HOSTILE in page.texts
    assert page.tags == OUR_TAGS


def test_a_hostile_path_stays_text(registry, browse):
    page = browse(f"{registry.url}/{quote(HOSTILE, safe='')}")
    assert any(HOSTILE in text for text in page.texts)
    assert "Invalid arg" in page.texts
    assert page.tags <= OUR_TAGS


def test_an_old_name_redirects_to_the_new_server_and_keeps_its_block(three, browse):
    ada, block = Person(), ulid.fresh()
    name = claim(ada.at(three[0]))
    Mover(name.workspace_id, three[0].url, three[1].url, ada.key).move(None)
    page = browse(f"{name.url}/{block}")
    assert f"outl -w {three[1].url}/{name.workspace_id} block get {block}" in page.texts
