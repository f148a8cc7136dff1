import pytest

from tests.prometheus.history import LONG_AGO, MI, read
from tests.support.prometheus import Gateway
from trimtab.errors import InputError, TrimtabError
from trimtab.watcher.prometheus.endpoint import Endpoint, parse_headers, parse_labels, parse_url

WEB = "Deployment", "web"
TOKEN = "s3cret-token"


def guard(asked):
    if asked.headers.get("authorization") != f"Bearer {TOKEN}":
        return 403, f"refused {asked.headers.get('authorization')}".encode()
    return None if asked.headers.get("x-scope-orgid") == "team" else (401, b"no org id")


@pytest.fixture
def mimir(prometheus):
    with Gateway(prometheus, "/prometheus", guard) as gateway:
        yield gateway


def endpoint(mimir, tmp_path, token=TOKEN, headers=("X-Scope-OrgID: team",), path="/prometheus/", **more):
    (tmp_path / "token").write_text(f"{token}\r\n")
    return Endpoint(parse_url(mimir.url + path), parse_headers(headers), tmp_path / "token", **more)


async def test_the_prefix_headers_and_filter_go_with_every_query(mimir, tmp_path):
    rows = (await read(endpoint(mimir, tmp_path, labels={"cluster": "eu-3"}), "shop")).rows
    assert set(rows[WEB]["memory_bytes"]) == {103 * MI}
    for asked in mimir.asked:
        assert asked.parameters["query"].count('cluster="eu-3"') == asked.parameters["query"].count("{") > 0


@pytest.mark.parametrize(("cluster", "memory"), [("eu-3", 103), ('eu "7"', 107)])
async def test_a_cluster_finds_itself_by_name(prometheus, cluster, memory):
    assert set((await read(prometheus, "shop", cluster=cluster)).rows[WEB]["memory_bytes"]) == {memory * MI}


async def test_clusters_are_never_pooled(prometheus):
    with pytest.raises(InputError, match=r"holds 20 clusters under the label cluster .* --prometheus-label cluster="):
        await read(prometheus, "shop")


async def test_clusters_under_an_unusual_label_are_never_pooled(prometheus):
    with pytest.raises(InputError, match="holds 2 clusters, judging by their kube-system"):
        await read(prometheus, "sites", end=LONG_AGO)
    rows = (await read(Endpoint(prometheus, labels={"site": "south"}), "sites", end=LONG_AGO)).rows
    assert set(rows["StatefulSet", "web-a"]["memory_bytes"]) == {101 * MI}


async def test_one_clusters_usage_is_not_lent_to_another(prometheus):
    with pytest.raises(InputError, match="is given for several clusters, and no label names 'prod'"):
        await read(Endpoint(prometheus, shared=True), "copies", cluster="prod")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        pytest.param({"token": "s3cret-but-wrong"}, "403.*--prometheus-token-file", id="wrong token"),
        pytest.param({"headers": ()}, "401.*X-Scope-OrgID", id="no tenant"),
        pytest.param({"path": "/"}, "404.*Mimir needs /prometheus", id="no prefix"),
    ],
)
async def test_a_refusal_says_what_is_missing_and_keeps_the_token_to_itself(mimir, tmp_path, fault, message):
    with pytest.raises(TrimtabError, match=message) as refusal:
        await read(endpoint(mimir, tmp_path, **fault), "shop")
    assert "s3cret" not in str(refusal.value)


async def test_a_password_in_the_address_is_sent_but_not_shown(mimir):
    with pytest.raises(TrimtabError, match="403") as refusal:
        await read(mimir.url.replace("//", "//me:s3cret@") + "/prometheus", "shop")
    assert mimir.asked[0].headers["authorization"] == "Basic bWU6czNjcmV0"
    assert "s3cret" not in str(refusal.value)
    assert "bWU6czNjcmV0" not in str(refusal.value)


@pytest.mark.parametrize("typed", ["localhost:9090", " http://localhost:9090/ ", "http://localhost:9090/api/v1/query"])
def test_addresses_as_people_type_them(typed):
    assert parse_url(typed) == "http://localhost:9090"


@pytest.mark.parametrize(
    "parse",
    [
        lambda: parse_url("ftp://localhost"),
        lambda: parse_url("localhost:port"),
        lambda: parse_headers(["s3cret"]),
        lambda: parse_headers(["A: s3cret\r\nB: c"]),
        lambda: parse_labels(['a"}=b'], "prod"),
    ],
)
def test_bad_settings_are_refused(parse):
    with pytest.raises(InputError) as refusal:
        parse()
    assert "s3cret" not in str(refusal.value)
