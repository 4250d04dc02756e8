//! Promotions, repeated requests, shadows and the history.

use serde_json::{Value, json};

use crate::support::*;

fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// A model whose log-odds are the sum of these inputs.
fn sum_of(inputs: &[&str]) -> Value {
    let coefficients: Value = inputs.iter().map(|input| json!({"feature": input, "estimate": 1})).collect();
    json!({"intercept": {"estimate": 0}, "coefficients": coefficients})
}

fn add(server: &Server, query: &str, model: Value) -> Value {
    server.post(&format!("/v1/models/m/versions?{query}"), model).json(201)
}

fn promote(server: &Server, target: Value) -> Reply {
    server.call("PUT", "/v1/models/m/aliases/live", target.to_string())
}

fn set_shadow(server: &Server, version: i64) -> Reply {
    server.call("PUT", "/v1/models/m/shadow", json!({"version": version}).to_string())
}

fn last_event(server: &Server) -> Value {
    items(&server.get("/v1/history")["items"]).last().unwrap().clone()
}

#[test]
fn a_promotion_cannot_break_callers_by_accident() {
    let server = Server::start(&[]);
    add(&server, "", sum_of(&["x"]));
    let wider = add(&server, "promote=true", sum_of(&["x", "y"]));
    assert!(wider["aliases"] == json!([]) && text(&wider["held_back"]).contains("also needs \"y\""), "{wider}");
    promote(&server, json!({"version": 2})).problem(409, "conflict", "also needs \"y\"");
    server.call("PUT", "/v1/models/m/aliases/next", r#"{"version": 2}"#).json(200);
    promote(&server, json!({"version": 2, "breaking": true, "from": 2})).problem(409, "conflict", "is m@1 now");
    promote(&server, json!({"version": 2, "breaking": true, "from": 1})).json(200);
    assert!(text(&last_event(&server)["breaks"]).contains("\"y\""));

    // Fewer inputs, another spelling and a further output break no one.
    assert_eq!(add(&server, "promote=true", sum_of(&["X"]))["aliases"], json!(["live"]));
    let revise = |options: Value| server.post("/v1/models/m/revise", with(options, json!({"promote": true}))).json(201);
    assert_eq!(revise(json!({"cutoff": 0.5}))["aliases"], json!(["live"]));
    assert!(text(&revise(json!({"cutoff": null}))["held_back"]).contains("does not give \"decision\""));
    let event = last_event(&server);
    assert_eq!([&event["from"], &event["changes"]], [&json!(4), &json!({"cutoff": {"from": 0.5, "to": null}})]);
    let job = server.try_fit(two_by_two(), json!({"breaking": false})).json(202);
    assert!(job["promoted"] == false && text(&job["held_back"]).contains("\"decision\""), "{job}");

    promote(&server, json!({"version": 2})).json(200);
    let event = last_event(&server);
    assert_eq!([&event["rollback"], &event["from"], &event["breaks"]], [&json!(true), &json!(4), &Value::Null]);
    assert!(server.call("GET", "/models/m", "").text().contains("in a rollback from m@4"));
    promote(&server, json!({"version": 4})).json(200);
    assert_eq!(last_event(&server).get("rollback"), None);
    assert_eq!(server.try_fit(two_by_two(), json!({"breaking": true})).json(202)["promoted"], true);
    assert_eq!(server.get("/v1/models/m")["options"].get("breaking"), None);
}

#[test]
fn a_rerun_makes_nothing_twice_and_undoes_no_rollback() {
    let server = Server::start(&[]);
    add(&server, "", sum_of(&["x"]));
    let send = |path: &str, body: &str| {
        server.send("POST", path, |request| request.header("idempotency-key", "build-7").body(body.to_owned()))
    };
    let steps = [
        ("/v1/datasets?name=book", two_by_two(), "id"),
        ("/v1/models/m/versions?promote=true", sum_of(&["x"]).to_string(), "version"),
        ("/v1/models/m/revise", json!({"cutoff": 0.25, "promote": true}).to_string(), "version"),
    ];
    let mut made = Vec::new();
    for (path, body, field) in &steps {
        let tries = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(|| send(path, body).json(201)[field].take())).map(|each| each.join().unwrap())
        });
        assert!(tries.iter().all(|each| *each == tries[0]), "{tries:?}");
        made.push(tries[0].clone());
    }
    assert_eq!(made[1..], [2, 3]);
    promote(&server, json!({"version": 1})).json(200);
    for ((path, body, field), first) in steps.iter().zip(&made) {
        assert_eq!(&send(path, body).json(201)[field], first);
        send(path, &body.replace('0', "0.0").replace("0.0.", "0.1")).problem(422, "invalid_options", "Idempotency-Key");
    }
    assert_eq!(items(&server.get("/v1/datasets")["items"]).len(), 1);
    server.call("DELETE", "/v1/models/m@2", "").json(204);
    send(steps[1].0, &steps[1].1).problem(409, "conflict", "has been deleted");
    assert_eq!(server.get("/v1/models/m")["version"], 1);
}

#[test]
fn a_shadow_gets_the_live_traffic_of_every_route() {
    let server = Server::start(&[]);
    add(&server, "", with(sum_of(&["x"]), json!({"cutoff": 0.5})));
    add(&server, "", with(sum_of(&["x", "y"]), json!({"cutoff": 0.5})));
    server.call("GET", "/v1/models/m/shadow", "").problem(404, "not_found", "no shadow");
    set_shadow(&server, 1).problem(409, "conflict", "is live");
    assert_eq!(set_shadow(&server, 2).json(200)["records"], 0);
    server.call("DELETE", "/v1/models/m@2", "").problem(409, "conflict", "is the shadow");
    server.call("PUT", "/v1/models/m/log", r#"{"key": "id", "days": 1}"#).json(200);

    let to_decline = json!({"id": 1, "x": -1, "y": 3});
    let to_approve = json!({"id": 2, "x": 1, "y": -4});
    for unheard in ["m@1/predict", "m@2/predict", "m/predict?monitor=false"] {
        server.post(&format!("/v1/models/{unheard}"), with(to_decline.clone(), json!({"id": 9}))).json(200);
    }
    server.post("/v1/models/m/predict", json!([to_decline, {"id": 3, "x": "bad"}])).json(422);
    assert_eq!(server.post("/v1/models/m/predict", to_decline.clone()).json(200)["decision"], "approve");
    // This is a large body.
    let mut batch = vec![json!({"id": 3, "x": 0, "padding": "-".repeat(100)}); 1000];
    batch.push(to_approve);
    server.post("/v1/models/m/predict", batch.into()).json(200);
    for file in ["id,x,y\n4,bad,1\n4,-1,3\n4,0,\n", "id,x\n4,0\n"] {
        assert_eq!(server.call("POST", "/v1/models/m/predict/file?monitor=true", file).status, 200);
    }
    let tensor = |name| json!({"name": name, "shape": [2], "datatype": "INT64", "data": [0, 0]});
    server.post("/v2/models/m/infer", json!({"inputs": [tensor("id"), tensor("x")]})).json(200);

    eventually("all are counted", || server.get("/v1/models/m/shadow")["records"] == 1007);
    let report = set_shadow(&server, 2).json(200);
    assert_eq!([&report["refused"], &report["refused_fields"]], [&json!(1004), &json!({"y": 1004})]);
    assert_eq!(report["decisions"], json!({"approve_to_decline": 2, "decline_to_approve": 1}));
    let means = ["live", "shadow"].map(|side| number(&report["mean_probability"][side]));
    let expected = [(2.0 * sigmoid(-1.0) + sigmoid(1.0)) / 3.0, (2.0 * sigmoid(2.0) + sigmoid(-3.0)) / 3.0];
    assert_near(&means, &expected, 1e-12);
    assert_eq!(pluck(&server.get("/v1/models/m/decisions/1")["items"], "version"), json!([1]));
    let metrics = server.call("GET", "/metrics", "").text();
    for series in [
        r#"logitd_predictions_total{model="m",version="2"} 1"#,
        r#"logitd_refused_records_total{model="m",version="2"} 0"#,
        r#"logitd_shadow_records_total{model="m",version="2",outcome="scored"} 3"#,
    ] {
        assert!(metrics.lines().any(|line| line == series), "{series} is not in {metrics}");
    }

    promote(&server, json!({"version": 2, "breaking": true})).json(200);
    server.call("GET", "/v1/models/m/shadow", "").problem(404, "not_found", "no shadow");
    assert_eq!(set_shadow(&server, 1).json(200)["records"], 0);
    server.call("DELETE", "/v1/models/m/shadow", "").json(204);
    server.call("DELETE", "/v1/models/m/aliases/live", "").json(204);
    set_shadow(&server, 1).problem(409, "conflict", "no live version");
}

#[test]
fn a_shadows_records_count_in_its_own_drift() {
    let server = Server::start(&[]);
    server.fit(LOANS, json!({}));
    server.fit(LOANS, json!({"promote": false, "l2": 0.1}));
    set_shadow(&server, 2).json(200);
    server.post("/v1/models/m/predict", json!([applicant(), applicant()])).json(200);
    eventually("they are compared", || server.get("/v1/models/m/shadow")["records"] == 2);
    assert_eq!(server.get("/v1/models/m@2/drift")["rows"], 2);
    assert_eq!(server.get("/v1/models/m@1/drift")["rows"], 2);
    assert_eq!(server.get("/v1/models/m/shadow")["decisions"], Value::Null);
}

#[test]
fn the_servers_history_has_what_was_read_and_never_a_key() {
    let server = Server::start(&[]);
    let dataset = server.call("POST", "/v1/datasets?name=book", two_by_two()).json(201);
    add(&server, "", sum_of(&["x"]));
    server.call("PUT", "/v1/models/m/log", r#"{"key": "id", "days": 1}"#).json(200);
    assert_eq!(server.call("GET", "/v1/models/m/export?format=sql", "").status, 200);
    server.get("/v1/models/m/decisions/SECRET");
    server.post("/v1/models/m/erasures", json!({"keys": ["SECRET", "other"]})).json(200);
    server.call("DELETE", &format!("/v1/datasets/{}", text(&dataset["id"])), "").json(204);

    let first = server.get("/v1/history?limit=5");
    let rest = server.get(&format!("/v1/history?after={}", text(&first["next"])));
    assert_eq!(pluck(&first["items"], "action"), json!(["upload", "import", "set_alias", "set_log", "export"]));
    assert_eq!(pluck(&rest["items"], "action"), json!(["look_up", "erase", "delete_dataset"]));
    assert_eq!([&first["items"][4]["format"], &rest["items"][2]["dataset_name"]], ["sql", "book"]);
    assert!(!format!("{first}{rest}").contains("SECRET"));
    assert_eq!(items(&server.get("/v1/models/m/history")["items"]).len(), 4);
}

#[test]
fn a_version_with_fewer_inputs_answers_the_tensors_of_the_last() {
    let server = Server::start(&[]);
    server.fit(two_by_two(), json!({}));
    let tensor = |name: &str| json!({"name": name, "shape": [1], "datatype": "FP64", "data": [1]});
    let answer = server.post("/v2/models/m/infer", json!({"inputs": [tensor("dropped"), tensor("x")]})).json(200);
    assert_eq!([number(&answer["outputs"][0]["data"][0])], server.at(json!([1]))[..]);
}
