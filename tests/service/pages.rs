//! The console and the report, as HTML. tests/system drives them in a browser.

use reqwest::blocking::Client;
use reqwest::redirect::Policy;
use serde_json::json;

use crate::support::*;

const ADMIN: &str = "an-admin-key-of-this-server";
const READ: &str = "a-read-key-of-this-server";

/// Opens a page as a browser does.
fn open(server: &Server, path: &str, cookie: &str) -> Reply {
    server.send("GET", path, |request| request.header("accept", "text/html").header("cookie", cookie))
}

/// Sends a form from a page of `origin`, and does not follow the answer's redirect.
fn submit(server: &Server, path: &str, origin: &str, cookie: &str, form: &str) -> Reply {
    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
    let request = client.post(format!("{}{path}", server.url)).header("accept", "text/html");
    let response = request.header("origin", origin).header("cookie", cookie).body(form.to_owned()).send().unwrap();
    let status = response.status().as_u16();
    Reply { status, headers: response.headers().clone(), bytes: response.bytes().unwrap().into() }
}

fn sign_in(server: &Server, key: &str) -> String {
    let reply = submit(server, "/sign-in", &server.url, "", &format!("key={key}"));
    let cookie = reply.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite") && !cookie.contains(key), "{cookie}");
    cookie.split(';').next().unwrap().to_owned()
}

fn report(server: &Server, model: &str) -> String {
    let reply = open(server, &format!("/v1/models/{model}/report"), "");
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text()
}

#[track_caller]
fn assert_shows(page: &str, wanted: &[&str]) {
    let body = page.split("</style>").last().unwrap();
    for words in wanted {
        assert!(body.contains(words), "{words:?} is not in {body}");
    }
}

#[test]
fn a_session_has_its_keys_rights_and_only_from_this_site() {
    let server = Server::start(&["--demo", "--admin-key", ADMIN, "--read-key", READ]);
    let admin = sign_in(&server, ADMIN);
    let reader = sign_in(&server, READ);
    let promote =
        |origin: &str, cookie: &str| submit(&server, "/models/demo/promote", origin, cookie, "version=1").status;
    assert_eq!(promote(&server.url, &admin), 303);
    assert_eq!(promote(&server.url, &reader), 403);
    assert_eq!(promote(&server.url, ""), 401);
    assert_eq!(promote("http://127.0.0.1:1", &admin), 403);
    assert_eq!(promote("null", &admin), 403);
    let delete = server.send("DELETE", "/v1/models/demo?all=true", |request| {
        request.header("cookie", &admin).header("sec-fetch-site", "same-site")
    });
    assert_eq!(delete.status, 403);
    assert_eq!(submit(&server, "/sign-in", "http://127.0.0.1:1", "", &format!("key={READ}")).status, 403);

    assert_eq!(open(&server, "/models/demo", &reader).status, 200);
    assert_eq!(open(&server, "/models/demo/decisions", &reader).status, 403);
    for (page, form) in
        [("decisions", "key=7"), ("log", "field=id&days=7"), ("cutoff", "percent=7"), ("recalibrate", "dataset=demo")]
    {
        assert_eq!(submit(&server, &format!("/models/demo/{page}"), &server.url, &reader, form).status, 403, "{page}");
    }
    // A session begins with the time at which it ends.
    let prolonged = reader.replacen('=', "=9", 1);
    assert_eq!(open(&server, "/models/demo", &prolonged).status, 401);
}

#[test]
fn signing_in_never_leads_to_another_site() {
    let server = Server::start(&["--read-key", READ]);
    for next in ["//example.invalid", "http://example.invalid", "%5C%5Cexample.invalid", "a%0D%0Ab:c"] {
        let reply = submit(&server, "/sign-in", &server.url, "", &format!("key={READ}&next={next}"));
        let target = reqwest::Url::parse(&server.url).unwrap().join(reply.headers["location"].to_str().unwrap());
        assert_eq!(target.unwrap().host_str(), Some("127.0.0.1"), "{next}");
    }
}

#[test]
fn a_wrong_address_is_a_page_for_a_browser_and_a_problem_for_a_program() {
    let server = Server::start(&[]);
    for path in ["/no/such/page", "/models/absent", "/v1/models/absent/report"] {
        let reply = open(&server, path, "");
        assert_eq!(reply.status, 404);
        assert_shows(&reply.text(), &["<h1>Not found</h1>"]);
        server.call("GET", path, "").problem(404, "not_found", "");
    }
    open(&server, "/v1/models/absent", "").problem(404, "not_found", "absent");
}

#[test]
fn a_report_gives_the_weighted_rate_and_names_its_dataset_and_options() {
    let server = Server::start(&[]);
    let table = "x,default,loans\n0,0,5940\n0,1,60\n1,0,3820\n1,1,180\n";
    let dataset = server.call("POST", "/v1/datasets?name=summary", table).json(201)["id"].take();
    server.submit("m", &dataset, json!({"weight": "loans", "l2": 0.0}), 60).json(202);
    server.submit("m", &dataset, json!({"weight": "loans"}), 60).json(202);
    server.call("DELETE", &format!("/v1/datasets/{}", text(&dataset)), "").json(204);
    let page = report(&server, "m");
    assert_shows(&page, &["10,000 loans", "2.4% defaulted", "fitted on summary", "Column of weights"]);
    assert_shows(&page, &["This version is live", "../m@2/report", ">1.0%<", ">4.5%<"]);
    assert!(!page.contains("50.0%</strong>"));
    assert_shows(&report(&server, "m@2"), &["This version is not live"]);
}

#[test]
fn an_odds_ratio_is_for_a_step_that_matters() {
    let server = Server::start(&[]);
    // The odds are 1/4 at 20,000 and 1/16 at 60,000, so each 10,000 multiplies them by 1/√2.
    server.fit(counts(&[("20000", 40, 10), ("60000", 80, 5)]), json!({}));
    assert_shows(&report(&server, "m"), &["0.7071 per 10,000"]);
}

#[test]
fn a_scorecards_bins_can_be_read() {
    let server = Server::start(&[]);
    let names: Vec<_> = (0..30).map(|number| format!("\"town {number}, east\"")).collect();
    let mut groups: Vec<_> = names.iter().map(|name| (name.as_str(), 20, 2)).collect();
    groups.push(("city", 100, 100));
    server.fit(counts(&groups), json!({"scorecard": {}}));
    let page = report(&server, "m");
    assert_shows(&page, &["<span class=\"level\">town 0, east</span>", "and 22 more", "town 29, east"]);

    server.fit(counts(&[("0.123456789012345", 90, 10), ("0.723456789012345", 50, 50)]), json!({"scorecard": {}}));
    assert_shows(&report(&server, "m"), &[">≥ 0.7<"]);
}

#[test]
fn correlation_is_by_rank() {
    let server = Server::start(&[]);
    // Two flags that agree in three rows of four have a correlation of one half.
    let mut table = String::from("a,b,default\n");
    for (flags, goods, bads) in [("0,0", 50, 10), ("1,1", 30, 30), ("0,1", 15, 5), ("1,0", 12, 8)] {
        table += &(format!("{flags},0\n").repeat(goods) + &format!("{flags},1\n").repeat(bads));
    }
    let model = server.fit(table, json!({}));
    assert_eq!(model["correlations"]["values"], json!([[], [0.5]]));
    assert_shows(&report(&server, "m"), &[">0.50<"]);
}

#[test]
fn every_page_opens_for_every_kind_of_model() {
    let server = Server::start(&["--demo"]);
    let bare = json!({"intercept": {"estimate": -2}, "coefficients": [{"feature": "x", "estimate": 1e-5}]});
    server.post("/v1/models/bare/versions", bare).json(201);
    server.submit("card", &json!("demo"), json!({"scorecard": {}, "cutoff": 0.2}), 60).json(202);
    let curved = json!({"curves": {"pairs": [["age", "housing"]]}, "derive": {"debt": "income * debt_ratio"}});
    server.submit("curved", &json!("demo"), curved, 60).json(202);
    server.submit("early", &json!("demo"), json!({"solver": "gd", "max_iterations": 1}), 60).json(202);
    for model in ["demo", "bare", "card", "early", "curved"] {
        for tab in ["", "/try", "/cutoff", "/drift", "/back-tests", "/decisions"] {
            let reply = open(&server, &format!("/models/{model}{tab}"), "");
            assert!(reply.status == 200 && !reply.text().contains("NaN"), "{model}{tab}: {}", reply.text());
        }
        assert!(!report(&server, &format!("{model}@1")).contains("NaN"), "{model}");
    }
    assert_shows(&open(&server, "/", "").text(), &["held back", "its fit did not converge", "@1 is live"]);
    assert_shows(&submit(&server, "/models/bare/try", &server.url, "", "value=200000").text(), &["50.0%"]);
}

#[test]
fn a_trial_is_neither_logged_nor_counted() {
    let server = Server::start(&[]);
    server.fit(counts(&[("a", 90, 10), ("b", 50, 50)]), json!({}));
    server.call("PUT", "/v1/models/m/log", r#"{"key": "x", "days": 1}"#).json(200);
    assert_shows(&submit(&server, "/models/m/try", &server.url, "", "value=a").text(), &["10.0%"]);
    assert_eq!(server.get("/v1/models/m/decisions/a")["items"], json!([]));
    assert_eq!(server.get("/v1/models/m/drift")["rows"], 0);
}

#[test]
fn a_jobs_page_outlives_its_version() {
    let server = Server::start(&["--demo"]);
    let job = server.submit("m", &json!("demo"), json!({}), 60).json(202);
    let address = format!("/jobs/{}", text(&job["id"]));
    assert_shows(&open(&server, &address, "").text(), &["m@1 is live", "What matters most"]);
    server.call("DELETE", "/v1/models/m?all=true", "").json(204);
    assert_shows(&open(&server, &address, "").text(), &["Succeeded"]);
}

#[test]
fn erasures_do_not_crowd_out_promotions_and_every_version_has_a_link() {
    let server = Server::start(&[]);
    server.fit(two_by_two(), json!({}));
    for _ in 2..=15 {
        server.post("/v1/models/m/revise", json!({"note": "again"})).json(201);
    }
    server.call("PUT", "/v1/models/m/aliases/live", r#"{"version": 15}"#).json(200);
    server.call("PUT", "/v1/models/m/log", r#"{"key": "id", "days": 1}"#).json(200);
    for customer in 0..105 {
        server.call("DELETE", &format!("/v1/models/m/decisions/{customer}"), "").json(200);
    }
    let page = open(&server, "/models/m", "").text();
    assert_shows(&page, &["m@1 went live", "Roll back", "decisions were erased"]);
    assert!((1..=15).all(|version| page.contains(&format!("href=\"models/m@{version}\""))));
}

#[test]
fn a_mistake_gets_advice_in_the_pages_own_words() {
    let server = Server::start(&[]);
    let upload = |table: &str| {
        let form = format!(
            "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\n{table}\r\n--b--\r\n"
        );
        server.send("POST", "/upload", |request| {
            request.header("content-type", "multipart/form-data; boundary=b").body(form)
        })
    };
    assert_shows(&upload("1,0\n2,1\n3,0\n").text(), &["0 under “Line of the column names”"]);
    let missing = ["/models/absent", "/datasets/absent", "/jobs/absent", "/absent"].map(|path| open(&server, path, ""));
    for reply in [upload(""), upload("a,b")].into_iter().chain(missing) {
        let page = reply.text();
        assert!(reply.status >= 400 && !["curl", "/v1/", "/docs "].iter().any(|words| page.contains(words)), "{page}");
    }
}

#[test]
fn the_api_pages_examples_work_and_change_nothing_of_ones_own() {
    let mut server = Server::start(&["--admin-key", ADMIN]);
    server.key = Some(ADMIN.into());
    server.call("POST", "/v1/datasets?name=loans", LOANS.replacen("age", "years", 1)).json(201);
    server.submit("mine", &json!("loans"), json!({}), 60).json(202);
    server.call("PUT", "/v1/models/mine/log", r#"{"key": "application", "days": 1}"#).json(200);
    let own = || {
        ["datasets/loans", "models/mine/history", "models/mine/drift", "models/mine/evaluations"]
            .map(|path| server.get(&format!("/v1/{path}")))
    };
    let before = own();

    let document = server.get("/docs/openapi.json");
    let mut examples = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(method, _)| *method != "get") {
            let mut address = format!("{path}?");
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let Some(example) = parameter.get("example") else { continue };
                let value = example.as_str().map_or(example.to_string(), String::from);
                let name = text(&parameter["name"]);
                if parameter["in"] == "path" {
                    address = address.replace(&format!("{{{name}}}"), &value);
                } else {
                    address += &format!("&{name}={value}");
                }
            }
            let content = operation["requestBody"]["content"].as_object().and_then(|content| content.values().next());
            let body = content.map_or(String::new(), |first| {
                first["example"].as_str().map_or(first["example"].to_string(), String::from)
            });
            examples.push((text(&operation["operationId"]), method.to_uppercase(), address, body));
        }
    }
    let must_work = ["upload", "fit", "evaluate", "predict", "predict_batch", "predict_file", "infer", "infer_version"];
    examples.sort_by_key(|(id, ..)| must_work.iter().position(|each| each == id).unwrap_or(usize::MAX));
    for (id, method, address, body) in examples {
        let reply = server.call(&method, &address, body);
        assert!(reply.status < 300 || !must_work.contains(&id), "{address}: {}", reply.text());
    }
    assert_eq!(own(), before);
}
