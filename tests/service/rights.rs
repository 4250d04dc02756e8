//! Who may call what. A new route or page fails the walk until it is listed here.

use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;

/// From the least to the most.
const ROLES: [&str; 5] = ["anyone", "score", "read", "fit", "admin"];

/// The least role for each route. `M` stands for `/v1/models/{model}`.
const NEEDED: [&str; 5] = [
    "GET /healthz, GET /readyz, GET /v2/health/live, GET /v2/health/ready, GET /, GET /sign-in, POST /sign-in, \
     POST /sign-out, GET /console.js",
    "POST M/predict, POST M/predict/batch, POST M/predict/file, GET M/schema, GET /v2, GET /v2/models/{model}, \
     GET /v2/models/{model}/ready, POST /v2/models/{model}/infer, GET /v2/models/{model}/versions/{version}, \
     GET /v2/models/{model}/versions/{version}/ready, POST /v2/models/{model}/versions/{version}/infer, \
     GET /models/{model}/try, POST /models/{model}/try",
    "GET /metrics, GET /v1/datasets, GET /v1/datasets/{id}, GET /v1/jobs, GET /v1/jobs/{id}, GET /v1/jobs/{id}/events, \
     GET /v1/models, GET M, GET M/versions, GET M/history, GET M/shadow, POST M/evaluate, GET M/evaluations, \
     GET M/drift, GET M/export, GET M/report, GET /datasets, GET /datasets/{id}, GET /jobs, GET /jobs/{id}, \
     GET /models/{model}, GET /models/{model}/cutoff, GET /models/{model}/drift, GET /models/{model}/back-tests, \
     POST /models/{model}/back-tests, GET /jobs/{id}/cancel, GET /models/{model}/promote, \
     GET /models/{model}/recalibrate, GET /models/{model}/shadow",
    "POST /v1/datasets, POST M/fit, POST M/revise, POST M/versions, GET /upload, POST /upload, POST /datasets/{id}, \
     POST /models/{model}/cutoff, POST /models/{model}/recalibrate",
    // The jobs here are an admin's, so a fit key may not cancel them.
    "POST /v1/jobs/{id}/cancel, POST /jobs/{id}/cancel, GET /v1/history, DELETE /v1/datasets/{id}, DELETE M, \
     PUT M/aliases/{alias}, DELETE M/aliases/{alias}, PUT M/shadow, DELETE M/shadow, DELETE M/evaluations/{id}, \
     GET M/log, PUT M/log, DELETE M/log, GET M/decisions/{key}, DELETE M/decisions/{key}, POST M/erasures, \
     POST M/outcomes, POST /models/{model}/promote, GET /models/{model}/decisions, POST /models/{model}/decisions, \
     GET /models/{model}/log, POST /models/{model}/log, GET /datasets/{id}/delete, POST /datasets/{id}/delete, \
     GET /models/{model}/delete, POST /models/{model}/delete, POST /models/{model}/shadow, GET /history",
];

fn key(role: &str, is_scoped: bool) -> String {
    format!("{role}-{is_scoped}-0123456789abcdef")
}

/// Each role has a key for everything, and one that is held to `cards-*`.
fn shared_server() -> Server {
    let mut flags = vec!["--scope=cards=cards-*".to_owned()];
    for role in &ROLES[1..] {
        flags.push(format!("--{role}-key={},cards:{}", key(role, false), key(role, true)));
    }
    let mut server = Server::start(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    server.key = Some(key("admin", false));
    server
}

struct Team {
    name: &'static str,
    dataset: Value,
    job: Value,
}

impl Team {
    /// Its dataset and its model have one name.
    fn new(server: &Server, name: &'static str) -> Self {
        let dataset = server.call("POST", &format!("/v1/datasets?name={name}"), two_by_two()).json(201)["id"].take();
        let job = server.submit(name, &dataset, json!({}), 100).json(202)["id"].take();
        server.post(&format!("/v1/models/{name}/predict"), json!({"x": 1})).json(200);
        Self { name, dataset, job }
    }

    fn path(&self, method: &str, template: &str) -> String {
        let id = match template {
            // A name reaches the same check, and deletes nothing.
            "/v1/datasets/{id}" | "/datasets/{id}/delete" if method != "GET" => self.name,
            _ if template.contains("datasets") => text(&self.dataset),
            _ => text(&self.job),
        };
        let path = template.replace("{model}", self.name).replace("{id}", id);
        let query = if (method, template) == ("POST", "/v1/datasets") { "?name=cards-new" } else { "" };
        Regex::new(r"\{\w+\}").unwrap().replace_all(&path, "7").into_owned() + query
    }
}

/// The methods and templates of the API and of the console.
fn every_route(server: &Server) -> Vec<(String, String)> {
    let mut routes = Vec::new();
    for (template, item) in server.get("/docs/openapi.json")["paths"].as_object().unwrap() {
        routes.extend(item.as_object().unwrap().keys().map(|method| (method.to_uppercase(), template.clone())));
    }
    let console = include_str!("../../src/http/routes/console.rs").replace("(UPLOAD, ", "(\"/upload\", ");
    for page in Regex::new(r#"\(\s*"(/[^"]*)",\s*((?:get|post)\(.*)"#).unwrap().captures_iter(&console) {
        let methods = ["get", "post"].into_iter().filter(|method| page[2].contains(&format!("{method}(")));
        routes.extend(methods.map(|method| (method.to_uppercase(), page[1].to_owned())));
    }
    routes
}

#[test]
fn every_route_and_page_keeps_to_the_role_and_the_scope() {
    let mut server = shared_server();
    let teams = [Team::new(&server, "cards-pd"), Team::new(&server, "homes-pd")];
    let routes = every_route(&server);
    assert_eq!(routes.len(), NEEDED.iter().map(|listed| listed.split(", ").count()).sum::<usize>(), "{routes:?}");
    for (method, template) in &routes {
        let route = format!("{method} {}", template.replace("/v1/models/{model}", "M"));
        let needed = NEEDED.iter().position(|listed| listed.split(", ").any(|each| each == route)).expect(&route);
        for (rank, role) in ROLES.iter().enumerate() {
            for (is_scoped, team) in [(false, &teams[1]), (true, &teams[0]), (true, &teams[1])] {
                server.key = (rank > 0).then(|| key(role, is_scoped));
                let form = if route == "POST /models/{model}/back-tests" { "dataset=cards-pd" } else { "" };
                let reply = server.call(method, &team.path(method, template), form);
                let is_foreign = is_scoped && team.name == "homes-pd" && template.contains('{');
                let refusal = match rank {
                    // The form has no key in it.
                    _ if route == "POST /sign-in" => Some(401),
                    0 if needed > 0 => Some(401),
                    _ if rank < needed || is_foreign => Some(403),
                    _ => None,
                };
                let case = format!("{route} for {role}, scoped {is_scoped}, of {}: {}", team.name, reply.text());
                assert_eq!(Some(reply.status).filter(|status| matches!(status, 401 | 403)), refusal, "{case}");
                assert!(reply.status < 500, "{case}");
                assert!(!(is_scoped && reply.status < 400 && reply.text().contains("homes-pd")), "{case}");
            }
        }
    }
}

#[test]
fn a_scope_holds_for_what_a_body_names_too() {
    let mut server = shared_server();
    let cards = Team::new(&server, "cards-pd");
    let homes = Team::new(&server, "homes-pd");
    let unnamed = server.upload(two_by_two());
    server.call("PUT", "/v1/models/homes-pd/log", r#"{"key": "id", "days": 1}"#).json(200);
    server.key = Some(key("admin", true));
    let fit_form = format!("/datasets/{}", text(&cards.dataset));
    let outcomes_form = "--b\r\nContent-Disposition: form-data; name=\"outcomes_of\"\r\n\r\nhomes-pd\r\n\
        --b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\nid,y\n1,1\r\n--b--\r\n";
    let refused = [
        server.submit("cards-pd", &homes.dataset, json!({}), 0),
        server.submit("cards-pd", &unnamed, json!({}), 0),
        server.submit("cards-pd", &cards.dataset, json!({"validation": {"dataset": "homes-pd"}}), 0),
        server.post("/v1/models/cards-pd/evaluate", json!({"dataset": "homes-pd"})),
        server.post("/v1/models/cards-pd/evaluate", json!({"dataset": "cards-pd", "against": "homes-pd@1"})),
        server.post("/v1/models/cards-pd/revise", json!({"calibrate": {"dataset": "homes-pd"}})),
        server.post("/v1/models/%68omes-pd/predict", json!({"x": 1})),
        server.call("POST", "/v1/datasets?name=homes-pd", two_by_two()),
        server.call("POST", "/v1/datasets", two_by_two()),
        server.call("DELETE", &format!("/v1/datasets/{}", text(&homes.dataset)), ""),
        server.call("GET", &format!("{fit_form}?again={}", text(&homes.job)), ""),
        server.call("POST", &fit_form, "name=homes-pd&target=1"),
        server.send("POST", "/upload", |request| {
            request.header("content-type", "multipart/form-data; boundary=b").body(outcomes_form)
        }),
    ];
    for (position, reply) in refused.iter().enumerate() {
        assert_eq!(reply.status, 403, "{position}: {}", reply.text());
    }
    // A page is full although most of what is there is left out.
    assert_eq!(pluck(&server.get("/v1/datasets?limit=1")["items"], "name"), json!(["cards-pd"]));
    assert_eq!(pluck(&server.get("/v1/jobs?limit=1")["items"], "model"), json!(["cards-pd"]));
    assert_eq!(pluck(&server.get("/v1/history")["items"], "action"), json!(["upload", "fit", "set_alias"]));
}

#[test]
fn a_scope_that_no_key_has_stops_the_start() {
    let output = Server::local(&["--admin-key=cards:0123456789abcdef", "--scope=crads=cards-*"]).command().output();
    assert!(String::from_utf8_lossy(&output.unwrap().stderr).contains("no key has the label \"crads\""));
}

#[test]
fn nothing_of_a_fit_keys_goes_live() {
    let mut server = shared_server();
    server.key = Some(key("fit", false));
    let dataset = server.upload(two_by_two());
    assert_eq!(server.submit("m", &dataset, json!({}), 100).json(202)["promoted"], false);
    let export = server.call("GET", "/v1/models/m@1/export", "").bytes;
    assert_eq!(server.call("POST", "/v1/models/copy/versions", export.clone()).json(201)["aliases"], json!([]));
    for reply in [
        server.submit("m", &dataset, json!({"promote": true}), 0),
        server.post("/v1/models/m@1/revise", json!({"cutoff": 0.5, "promote": true})),
        server.call("POST", "/v1/models/m/versions?promote=true", export),
    ] {
        reply.problem(403, "forbidden", "promote");
    }
    server.post("/v1/models/m@1/predict", json!({"x": 1})).json(200);
    assert_eq!(server.get("/v1/models/m@1/drift")["rows"], 0);
    let job = server.submit("m", &dataset, endless(), 0).json(202);
    server.post(&format!("/v1/jobs/{}/cancel", text(&job["id"])), json!({})).json(200);
}

#[test]
fn a_changed_key_file_takes_effect_by_itself() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, key("old", false)).unwrap();
    let mut server = Server::start(&["--read-key-file", file.path().to_str().unwrap()]);
    std::fs::write(&file, key("new", false)).unwrap();
    server.key = Some(key("old", false));
    eventually("the old key is refused", || server.call("GET", "/v1/models", "").status == 401);
    server.key = Some(key("new", false));
    server.get("/v1/models");
}

#[test]
fn only_an_admin_sees_the_drift_bands_of_a_few_records() {
    let mut server = shared_server();
    server.key = Some(key("admin", false));
    server.fit(two_by_two(), json!({}));
    for (records, is_shown) in [(9, false), (1, true)] {
        server.at(json!(vec![1; records]));
        assert!(!items(&server.get("/v1/models/m/drift")["features"][0]["bands"]).is_empty());
        server.key = Some(key("read", false));
        let drift = server.get("/v1/models/m/drift");
        for part in [&drift["score"], &drift["features"][0]] {
            assert_eq!(!items(&part["bands"]).is_empty(), is_shown, "{drift}");
        }
        server.key = Some(key("admin", false));
    }
}
