//! Export, import and the report.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_export_imports_to_the_same_bits_unless_it_was_changed() {
    let server = Server::start(&[]);
    for options in [json!({"unseen": "average"}), json!({"scorecard": {}})] {
        server.fit(LOANS, options);
        let export = server.get("/v1/models/m/export");
        let copy = server.post("/v1/models/copy/versions?promote=true", export.clone()).json(201);
        assert_eq!((&copy["fingerprint"], &copy["name"]), (&export["fingerprint"], &json!("copy")));
        assert_eq!(server.probabilities("copy", json!([applicant()])), server.probabilities("m", json!([applicant()])));
        for (change, words) in [
            (json!({"intercept": {"estimate": 1}}), "fingerprint"),
            (json!({"format": 99, "intercept": "changed"}), "upgrade"),
            (json!({"baseline": {"score": {"shares": []}, "features": []}}), "fingerprint"),
            (json!({"fingerprint": "", "unseen": "reject", "features": [export["features"][0]]}), "not among"),
        ] {
            server.post("/v1/models/copy/versions", with(export.clone(), change)).problem(
                422,
                "invalid_options",
                words,
            );
        }
    }
}

#[test]
fn coefficients_from_elsewhere_score_but_cannot_explain() {
    let server = Server::start(&[]);
    let import = |terms: Value, features: Value| {
        server.post(
            "/v1/models/m/versions?promote=true",
            json!({"intercept": {"estimate": -1}, "coefficients": terms, "features": features}),
        )
    };
    import(json!([{"feature": "x", "estimate": 0.5}]), json!([])).json(201);
    assert_eq!(server.at(json!([2])), [0.5]);
    server.post("/v1/models/m/predict?explain=true", json!({"x": 2})).problem(409, "conflict", "training figures");
    server.call("GET", "/v1/models/m/drift", "").problem(409, "conflict", "training figures");
    assert!(server.call("GET", "/v1/models/m/report", "").text().contains("Fitted elsewhere"));
    let evaluation =
        server.post("/v1/models/m/evaluate", json!({"dataset": server.upload(two_by_two()), "target": "default"}));
    assert_eq!(evaluation.json(200)["metrics"]["auc"], 0.75);

    let level = json!([{"feature": "x", "level": "b", "estimate": 1}]);
    import(level.clone(), json!([])).problem(422, "invalid_options", "list the features");
    import(json!([{"feature": "x", "levle": "b", "estimate": 1}]), json!([])).problem(422, "invalid_options", "levle");
    import(json!([{"feature": "x", "estimate": 1}, {"feature": "X", "estimate": 2}]), json!([])).problem(
        422,
        "invalid_options",
        "twice",
    );
    import(level, json!([{"name": "x", "type": "category", "levels": ["a", "b"]}])).json(201);
    assert_eq!(server.at(json!(["b"])), [0.5]);
}

/// The probabilities that SQLite gives `m` for a table of `columns` with these rows.
fn in_sqlite(server: &Server, columns: &str, rows: &str) -> Vec<Option<f64>> {
    // The SQLite that is built into logitd lacks exp, so the last step is taken here.
    let sql = server.call("GET", "/v1/models/m/export?format=sql", "").text().replace("EXP(", "(");
    let database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute_batch(&format!("CREATE TABLE records ({columns}); INSERT INTO records VALUES {rows}")).unwrap();
    let mut query = database.prepare(&sql).unwrap();
    let powers = query.query_map([], |row| row.get::<_, Option<f64>>("probability")).unwrap();
    powers.map(|power| power.unwrap().map(|power| (1e6 / (1.0 + (1.0 / power - 1.0).exp())).round() / 1e6)).collect()
}

#[test]
fn sql_gives_null_where_the_service_would_refuse() {
    let server = Server::start(&[]);
    for options in [json!({}), json!({"scorecard": {}}), json!({"categorical": ["x"]})] {
        let dataset =
            server.call("POST", "/v1/datasets?missing=-1", counts(&[("0", 3, 1), ("1", 1, 3), ("-1", 2, 2)])).json(201);
        server.submit("m", &dataset["id"], with(options, json!({"promote": true})), 100).json(202);
        let found = in_sqlite(&server, "x", "(0), ('1'), (NULL), (-1.0), ('NA'), ('old'), ('1,5'), (9e999)");
        assert_eq!(found, [Some(0.25), Some(0.75), Some(0.5), Some(0.5), Some(0.5), None, None, None]);
    }
    server.fit(counts(&[("10%", 3, 1), ("20%", 1, 3)]), json!({}));
    assert_eq!(
        in_sqlite(&server, "x", "(0.1), ('20%'), (20), ('%'), (NULL)"),
        [Some(0.25), Some(0.75), None, None, None]
    );
    server.fit(counts(&[("it's", 3, 1), ("É", 1, 1), ("é", 0, 2)]).replace("x,", "a\"b,"), json!({}));
    assert_eq!(
        in_sqlite(&server, "\"a\"\"b\"", "(' IT''S'), ('é'), ('É'), ('new'), (NULL)"),
        [Some(0.25), Some(0.75), Some(0.75), None, None]
    );
}

#[test]
fn users_text_stays_text_in_pages_and_xml() {
    let server = Server::start(&[]);
    let table = counts(&[("<script>alert(1)</script>", 30, 10), ("a&b", 10, 30)]).replace("x,", "<i>sex</i>,");
    server.try_fit(table.clone(), json!({"reference": {"<i>sex</i>": "<b>"}})).json(422);
    for options in [json!({}), json!({"scorecard": {}})] {
        server.fit(table.clone(), options);
        for path in ["/v1/models/m/report", "/v1/models/m/export?format=pmml", "/"] {
            let page = server.call("GET", path, "").text().replace(r#"<script src="console.js""#, "");
            assert!(
                page.contains("alert(1)")
                    && !["<script", "<i>", "<b>", "a&b"].iter().any(|markup| page.contains(markup)),
                "{page}"
            );
        }
    }
}
