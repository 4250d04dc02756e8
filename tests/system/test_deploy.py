"""The files in deploy/, each against the program that reads it."""

import gzip
import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import kubernetes_validate
import pytest
import yaml
from servers import APPLICANT, LOANS, ROOT, Logitd, Nginx, program

MONITORING = ROOT / "deploy/monitoring"


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]]


def test_the_kubernetes_manifests_match_their_schemas():
    folder = ROOT / "deploy/kubernetes"
    files = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    manifests = [each for name in files for each in yaml.safe_load_all((folder / name).read_text())]
    assert len([kubernetes_validate.validate(each, "1.33", strict=True) for each in manifests]) == 7

    # Whatever gets requests keeps its journal, and runs no fit.
    named = {(each["kind"], each["metadata"]["name"]): each["spec"] for each in manifests}
    scoring = named["StatefulSet", "logitd"]
    assert named["Service", "logitd"]["selector"] == scoring["template"]["metadata"]["labels"]
    assert named["HorizontalPodAutoscaler", "logitd"]["scaleTargetRef"]["kind"] == "StatefulSet"
    (container,) = scoring["template"]["spec"]["containers"]
    assert {"name": scoring["volumeClaimTemplates"][0]["metadata"]["name"], "mountPath": "/data"} in container[
        "volumeMounts"
    ]
    assert {"name": "LOGITD_WORKERS", "value": "0"} in container["env"]


@pytest.mark.parametrize("place", ["compose", "kubernetes"])
def test_prometheus_reads_the_scrape_configuration(place):
    check = [program("promtool"), "check", "config", "--syntax-only", MONITORING / f"prometheus-{place}.yaml"]
    subprocess.run(check, check=True)


def test_the_manifest_that_serves_a_folder_mounts_its_config_map_where_the_server_looks():
    folder = ROOT / "deploy/folder"
    deployment, service = yaml.safe_load_all((folder / "scorer.yaml").read_text())
    assert [kubernetes_validate.validate(each, "1.33", strict=True) for each in (deployment, service)]
    pod = deployment["spec"]["template"]["spec"]
    (generated,) = yaml.safe_load((folder / "kustomization.yaml").read_text())["configMapGenerator"]
    assert {"name": "models", "configMap": {"name": generated["name"]}} in pod["volumes"]
    mounts = {mount["name"]: mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]}
    assert {"name": "LOGITD_MODELS", "value": mounts["models"]} in pod["containers"][0]["env"]


def test_alerts_fire_on_a_sick_service_only():
    subprocess.run([program("promtool"), "check", "rules", MONITORING / "alerts.yaml"], check=True)
    subprocess.run([program("promtool"), "test", "rules", ROOT / "tests/system/alerts.yaml"], check=True)


def test_prometheus_parses_the_dashboards_queries(tmp_path):
    rules = [{"record": f"panel_{at}", "expr": query} for at, query in enumerate(dashboard_queries())]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    subprocess.run([program("promtool"), "check", "rules", tmp_path / "rules.yaml"], check=True)


def test_alerts_and_dashboard_use_series_that_exist(tmp_path):
    with Logitd(tmp_path) as server:
        server.fit(LOANS)
        server.json("POST", "/v1/models/m/predict", json=[APPLICANT] * 600)
        assert server.call("POST", "/v1/models/m/predict", json={}).status_code == 422
        metrics = server.call("GET", "/metrics").text
        server.json("DELETE", "/v1/models/m/aliases/live")
        assert server.call("POST", "/v1/models/m/predict", json=APPLICANT).status_code == 409
        metrics += server.call("GET", "/metrics").text
    used = " ".join(dashboard_queries()) + (MONITORING / "alerts.yaml").read_text()
    assert set(re.findall(r"logitd_\w+", used)) <= set(re.findall(r"(?m)^logitd_\w+", metrics))
    assert 'route="/v1/models/{model}/predict"' in metrics
    assert 'logitd_denied_requests_total{model="m",status="409"} 1' in metrics
    assert 'chore="storing decisions"' in metrics


@pytest.fixture
def balanced(shared, tmp_path):
    with ExitStack() as stack:
        replicas = [stack.enter_context(Logitd(tmp_path / str(number), *shared)) for number in range(3)]
        front = stack.enter_context(Nginx(tmp_path, replicas, None))
        front.fit(LOANS)
        for replica in replicas:
            replica.json("GET", "/v1/models/m")
        yield front, replicas


def test_nginx_keeps_the_callers_request_id(balanced):
    front, _ = balanced
    assert front.call("GET", "/v1/models", headers={"X-Request-Id": "loan-7"}).headers["x-request-id"] == "loan-7"
    assert len(front.call("GET", "/v1/models").headers["x-request-id"]) == 32


def test_nginx_waits_for_a_slow_batch_which_is_counted_once(balanced):
    front, replicas = balanced
    batch = json.dumps([APPLICANT] * 5000).encode()
    requests = [{"data": batch}, {"data": gzip.compress(batch), "headers": {"Content-Encoding": "gzip"}}]
    for replica in replicas:
        replica.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(front.json, "POST", "/v1/models/m/predict", **request) for request in requests]
        time.sleep(10)  # a single record would have been given up on all three replicas by now
        for replica in replicas:
            replica.process.send_signal(signal.SIGCONT)
    assert [len(answer.result()["predictions"]) for answer in answers] == [5000, 5000]
    counted = [replica.json("GET", "/v1/models/m/drift")["rows"] for replica in replicas]
    assert counted[-1] == 10_000


def test_a_request_that_nginx_sends_again_is_one_decision(balanced):
    front, replicas = balanced
    front.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 30})
    for replica in replicas:
        replica.json("GET", "/v1/models/m/log")
    # nginx gives up on a frozen replica, which may still score the request when it wakes.
    replicas[0].process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        records = [APPLICANT | {"id": key} for key in range(6)]
        answers = list(pool.map(lambda record: front.call("POST", "/v1/models/m/predict", json=record), records))
    replicas[0].process.send_signal(signal.SIGCONT)
    for record, answer in zip(records, answers, strict=True):
        # That race is rare, so here the woken replica is sure to answer too.
        request = answer.headers["x-request-id"]
        replicas[0].json("POST", "/v1/models/m/predict", json=record, headers={"X-Request-Id": request})
        kept = [replica.all(f"/v1/models/m/decisions/{record['id']}") for replica in replicas][-1]
        assert [each["request"] for each in kept] == [request]
