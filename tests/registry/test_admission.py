"""The operator lists names, and limits who may get them."""

import pytest

from outl_fs.registry import routes
from outl_fs.registry.messages import Publish, Reply, Retarget
from outl_fs.registry.server import operating
from outl_fs.system import ulid
from scripts.manual.scratch import outl
from tests.support.registry import Person, claim, give, new_name, refusal, resolve
from tests.support.registry_moves import Workspace, outcome


@pytest.fixture
def operator(registry, monkeypatch):
    monkeypatch.setenv("OUTL_REGISTRY_DATABASE", registry.dsn)
    yield lambda *arguments, **options: outl("registry", *arguments, **options)
    operating.operate(registry.dsn, lambda db: operating.configure(db, None, None, False))


def test_a_key_that_is_not_admitted_gets_nothing_new_and_keeps_what_it_has(three, operator):
    here, there, _ = three
    person, member = Person(), Person().at(here)
    outsider, elsewhere = person.at(here), Workspace(there, person)
    own, offer = claim(outsider), give(member, claim(member), person.user)
    operator("admit", member.user)
    assert f"{member.user} is admitted" in operator("configure", "--claims", "admitted")
    theirs = claim(member)

    def attempts():
        return [
            outcome(claim, outsider, own.workspace_id),
            outcome(outsider.send, routes.PUBLISH, Publish(ulid.fresh(), 0)),
            outcome(outsider.send, routes.RETARGET, Retarget(own.name, ulid.fresh(), 1)),
            outcome(outsider.send, routes.ACCEPT, Reply(offer.name, offer.revision)),
            outcome(give, member, theirs, person.user),
            outcome(elsewhere.mover(there, here).move, None),
        ]

    assert attempts() == ["NOT_GRANTED"] * 6
    assert resolve(here, own.name).workspace_id == own.workspace_id
    assert outsider.send(routes.PUBLISH, Publish(own.workspace_id, 1, None)).registration

    operator("admit", person.user)
    assert [each for each in attempts() if isinstance(each, str)] == []
    operator("admit", person.user, "--revoke")
    assert refusal(claim, outsider) == "NOT_GRANTED"
    operator("configure", "--claims", "anyone")
    assert claim(outsider).active


def test_the_operator_sees_every_name_with_its_owner(registry, operator, machine):
    ada, ben, reserved = Person().at(registry), Person(), new_name()
    active, offered = claim(ada), give(ada, claim(ada), ben.user)
    operator("reserve", reserved)
    lines = machine.run("registry", "owners", "--database", registry.dsn).stdout.splitlines()
    rows = {name: rest for name, *rest in (line.split("\t") for line in lines)}
    assert rows[active.name] == ["active", ada.user, active.target]
    assert rows[offered.name] == ["offered", ben.user, offered.target]
    assert rows[reserved] == ["reserved", "", ""]
    assert "healthz" not in rows
    operator("admit", "ada", status=1)
