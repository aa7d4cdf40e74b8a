"""Roles and strangers, tried with plain Zenoh sessions that know only their certificate's file."""

import json
import stat
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zenoh
from live_stack import eventually, free_port
from zenrig.core.errors import ConfigError
from zenrig.core.network.authority import Authority
from zenrig.core.network.certificate import Certificate, host_certificate
from zenrig.core.robot import load_robot
from zenrig.tools.cli import run

HOSTS = "hosts: {base: {address: '127.0.0.1:%d'}, laptop: {nodes: [planner]}}"
ROUTED = "router: '127.0.0.1:%d'\nhosts: {base: null, laptop: null}"


@pytest.fixture
def certs(tmp_path, capsys):
    def make(text, *arguments, name="rover"):
        (file := tmp_path / f"{name}.yaml").write_text(f"extends: rover\nname: {name}\n{text}")
        status = run(["certs", str(file), *map(str, arguments), "--json"])
        answer = json.loads(capsys.readouterr().out)
        assert status == (0 if answer["success"] else 2)
        return (
            {each["name"]: Path(each["file"]) for each in answer["certificates"]}
            if not status
            else answer["reason"]
        )

    return make


@pytest.fixture
def join():
    with ExitStack() as sessions:
        yield lambda config: sessions.enter_context(
            zenoh.open(zenoh.Config.from_file(config) if isinstance(config, Path) else config)
        )


def keys_heard(session, pattern):
    heard = []
    collect = zenoh.handlers.Callback(lambda sample: heard.append(str(sample.key_expr)), indirect=False)
    session.declare_subscriber(pattern, collect, allowed_origin=zenoh.Locality.REMOTE)
    return heard


def flush(session, host):
    """Messages stay in order, so whatever `session` sent has come when its question is answered."""
    with host.declare_queryable(
        "rover/net/flush", lambda query: (query.reply("rover/net/flush", ""), query.drop())
    ):
        eventually(lambda: [reply for reply in session.get("rover/net/flush") if reply.ok])


@pytest.mark.parametrize("hosts", [HOSTS, ROUTED])
def test_a_viewer_watches_an_operator_commands_and_neither_speaks_for_the_robot(certs, join, hosts):
    files = certs(hosts % free_port(), "--operator", "driver", "--viewer", "guest")
    if "router" in files:
        join(files["router"])
    host = join(files["base"])
    heard = keys_heard(host, "rover/**")
    orders = ["cmd/velocity", "goal/go_to", "safety/reset", "safety/estop"]
    forgeries = ["sensor/lidar", "safety/status", "goal/go_to_status", "net/beat/base", "sim/motors", "*/*"]
    for name, allowed in (("guest", []), ("driver", orders), ("laptop", orders + forgeries)):
        session = join(files[name])
        seen = keys_heard(session, "rover/sensor/lidar")
        eventually(lambda seen=seen: host.put("rover/sensor/lidar", "{}") or seen)
        heard.clear()
        for key in orders + forgeries:
            session.put(f"rover/{key}", "{}")
        flush(session, host)
        assert heard == [f"rover/{key}" for key in allowed]


def test_two_robots_at_one_router_do_not_cross(certs, join):
    hosts = ROUTED % free_port()
    rover, other = certs(hosts, "--operator", "driver"), certs(hosts, "--operator", "driver", name="other")
    join(other["router"])
    rover_host, other_host, driver = join(rover["base"]), join(other["base"]), join(rover["driver"])
    at_rover, at_other = keys_heard(rover_host, "rover/**"), keys_heard(other_host, "other/**")
    overheard, others_driver = keys_heard(driver, "other/**"), join(other["driver"])
    eventually(lambda: others_driver.put("other/cmd/jog", "{}") or at_other)
    for session in (driver, rover_host):
        session.put("other/cmd/velocity", "{}")
        flush(session, rover_host if session is driver else join(rover["laptop"]))
    eventually(lambda: driver.put("rover/cmd/velocity", "{}") or at_rover)
    eventually(lambda: others_driver.put("other/cmd/joints", "{}") or "other/cmd/joints" in at_other)
    assert "other/cmd/velocity" not in at_other and {*at_rover} == {"rover/cmd/velocity"} and not overheard


@pytest.mark.parametrize("rules", [True, False])
def test_the_rules_close_the_admin_space_that_zenohd_opens(certs, join, rules):
    files = certs(ROUTED % free_port(), "--viewer", "guest")
    router = zenoh.Config.from_file(files["router"])
    router.insert_json5("adminspace/enabled", "true")
    router.insert_json5("access_control/enabled", json.dumps(rules))
    join(router)
    assert any(reply.ok for reply in join(files["guest"]).get("@/*/router", timeout=0.5)) != rules


def test_a_stranger_gets_no_session(certs, join, tmp_path, home):
    hosts = HOSTS % (port := free_port())
    files, foreign = (
        certs(hosts, "--operator", "driver"),
        certs(hosts, "--operator", "driver", "--folder", tmp_path / "x"),
    )
    host, driver = join(files["base"]), Certificate.read(files["driver"])
    past = driver.holder.model_copy(update={"expires": datetime(2001, 1, 1, tzinfo=UTC)})
    Authority.open(home / "certificates").issue(past, tmp_path / "expired.json5")
    trust = {
        "root_ca_certificate_base64": driver.settings["transport"]["link"]["tls"][
            "root_ca_certificate_base64"
        ]
    }
    theirs = Certificate.read(foreign["driver"]).settings["transport"]["link"]["tls"]
    strangers = [Certificate.read(tmp_path / "expired.json5").configuration()]
    for changes in (
        {"transport/link/tls": trust},
        {"transport/link/tls": theirs | trust},
        {"transport/link/protocols": ["tcp"], "connect/endpoints": [f"tcp/127.0.0.1:{port}"]},
    ):
        plain = {
            "mode": "client",
            "scouting": driver.settings["scouting"],
            "connect": driver.settings["connect"],
        }
        strangers.append(zenoh.Config.from_json5(json.dumps(plain)))
        for key, value in changes.items():
            strangers[-1].insert_json5(key, json.dumps(value))
    for config in strangers:
        with pytest.raises(zenoh.ZError, match="Unable to connect"):
            join(config)
    assert not list(host.info.transports())
    assert join(files["driver"]).info.routers_zid()
    with pytest.raises(ConfigError, match="expired on 2001-01-01"):
        Certificate.read(tmp_path / "expired.json5").check()


def test_a_viewer_who_edits_the_role_in_their_file_is_still_a_viewer(certs, join):
    files = certs(HOSTS % free_port(), "--viewer", "guest")
    files["guest"].write_text(files["guest"].read_text().replace('"viewer"', '"operator"'))
    host, guest = join(files["base"]), join(files["guest"])
    heard = keys_heard(host, "rover/**")
    flush(guest, host)
    guest.put("rover/cmd/velocity", "{}")
    flush(guest, host)
    assert not heard


def test_keys_are_private_and_a_later_run_adds_without_replacing(certs, home):
    first = {name: path.read_bytes() for name, path in certs(HOSTS % 7447, "--viewer", "guest").items()}
    files = certs(HOSTS % 7447, "--operator", "driver")
    assert {name: path.read_bytes() for name, path in files.items() if name != "driver"} == first
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in home.glob("certificates/**/*")}
    assert modes == {(True, 0o700), (False, 0o600)}
    for change in ((HOSTS % 7448,), (HOSTS % 7448, "--renew")):
        before = files["guest"].read_bytes()
        assert certs(*change)["guest"].read_bytes() != before
    assert "is viewer" in certs(HOSTS % 7448, "--operator", "guest")


def test_a_machine_without_the_authority_keeps_the_certificates_that_were_copied_to_it(certs, home):
    before = (base := certs(HOSTS % 7447)["base"]).read_bytes()
    (home / "certificates/authority.pem").unlink()
    assert "on the machine that has it" in certs(HOSTS % 7447, "--viewer", "guest")
    assert base.read_bytes() == before and not (home / "certificates/authority.pem").exists()


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("", [], "has no `hosts`"),
        ("hosts: {base: null}", [], "one place to meet"),
        ("router: a.example", [], "needs `hosts`"),
        ("hosts: {base: {address: 0.0.0.0}}", [], "no machine's address"),
        ("hosts: {base: {address: 'tls/a:1'}}", [], "name or IP address"),
        ("hosts: {base: {address: '10.0.0.256'}}", [], "name or IP address"),
        ("hosts: {base: {address: a}, b: {address: b}}", [], "only the first host"),
        ("hosts: {base: {address: a}, b: {nodes: [planer]}}", [], "did you mean 'planner'"),
        ("hosts: {base: {address: a}, b: {nodes: [drive]}}", [], "safety gate"),
        ("hosts: {base: {address: a, nodes: [tags]}, b: {nodes: [tags]}}", [], "on both"),
        (HOSTS % 1, ["--viewer", "../x"], "letters, digits"),
        (HOSTS % 1, ["--viewer", "laptop"], "is host"),
        (HOSTS % 1, ["--days", "0"], "--days"),
    ],
)
def test_bad_input_is_named_and_nothing_is_made(certs, home, text, arguments, cause):
    assert cause in certs(text, *arguments)
    assert not (home / "certificates").exists()


def test_a_host_starts_only_with_its_own_certificate(certs, tmp_path):
    files, robot = certs(HOSTS % 7447, "--operator", "driver"), load_robot(tmp_path / "rover.yaml")
    assert host_certificate(robot, "laptop", None).path == files["laptop"]
    assert robot.nodes_on("laptop") == ["planner"] and {*robot.nodes_on("base")} == {*robot.nodes} - {
        "planner"
    }
    moved = load_robot(tmp_path / "rover.yaml").model_copy(update={"router": "a.example:1"})
    files["base"].chmod(0o644)
    for arguments, cause in (
        ((robot, None, None), "say which host"),
        ((robot, "lapdog", None), "did you mean 'laptop'"),
        ((robot, "base", files["laptop"]), "is for host laptop"),
        ((robot, None, files["driver"]), "is for operator driver"),
        ((robot, None, tmp_path / "rover.yaml"), "not a file that `zenrig certs` made"),
        ((robot, "base", None), "chmod 600"),
        ((moved, "laptop", None), "run `zenrig certs` again"),
        ((load_robot("rover"), "base", None), "has none"),
    ):
        with pytest.raises(ConfigError, match=cause):
            host_certificate(*arguments)
    files["base"].unlink()
    assert host_certificate(robot, None, None).holder.name == "laptop"
