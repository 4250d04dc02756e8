//! Revisions, imports and tables of points.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

const TABLE: &str = "feature,lower,upper,level,points\n(base),,,,500\nage,30,,,35\nage,,30,,10\nage,,,(missing),5\n\
    age,,,-1,7\nhousing,,,own,40\nhousing,,,rent,15\nhousing,,,NA,15\n";

/// A synthetic book. Those with a low `ratio` and an even `age` were declined, and have no outcome.
struct Book {
    records: Vec<Value>,
    outcomes: Vec<Option<bool>>,
}

impl Book {
    fn new(random: &mut Rng, has_declines: bool) -> Self {
        let mut book = Self { records: Vec::new(), outcomes: Vec::new() };
        for _ in 0..1500 {
            let age = random.u32(20..70);
            let ratio = f64::from(random.u32(0..100)) / 100.0;
            let housing = random.usize(..3);
            let log_odds = -0.5 - 0.04 * f64::from(age) + 2.5 * ratio + 0.4 * housing as f64;
            let defaulted = random.f64() < 1.0 / (1.0 + (-log_odds).exp());
            let housing = ["own", "free", "rent"][housing];
            book.records.push(json!({"age": age, "ratio": ratio, "housing": housing}));
            book.outcomes.push((!has_declines || ratio < 0.7 || age % 2 == 1).then_some(defaulted));
        }
        book
    }

    fn csv(&self) -> String {
        let mut table = String::from("age,ratio,housing,default\n");
        for (record, outcome) in self.records.iter().zip(&self.outcomes) {
            let outcome = outcome.map(|defaulted| u8::from(defaulted).to_string()).unwrap_or_default();
            table += &format!("{},{},{},{outcome}\n", record["age"], record["ratio"], text(&record["housing"]));
        }
        table
    }

    fn predictions(&self, server: &Server, model: &Value, query: &str) -> Vec<Value> {
        let path = format!("/v1/models/{}/predict?monitor=false{query}", reference(model));
        items(&server.post(&path, json!(self.records)).json(200)["predictions"]).clone()
    }

    fn probabilities(&self, server: &Server, model: &Value) -> Vec<f64> {
        self.predictions(server, model, "").iter().map(|each| number(&each["probability"])).collect()
    }

    /// The share of all rows that are `chosen` by their probability, and the default rate among those with an outcome.
    fn rates(&self, probabilities: &[f64], chosen: impl Fn(f64) -> bool) -> [f64; 2] {
        let rows: Vec<_> = probabilities.iter().zip(&self.outcomes).filter(|(p, _)| chosen(**p)).collect();
        let known: Vec<_> = rows.iter().filter_map(|(_, outcome)| **outcome).collect();
        let defaults = known.iter().filter(|defaulted| **defaulted).count();
        [rows.len() as f64 / probabilities.len() as f64, defaults as f64 / known.len().max(1) as f64]
    }

    /// Every figure of a version that was measured on these rows is that of its scores.
    fn check_figures(&self, server: &Server, model: &Value, dataset: &Value) {
        let probabilities = self.probabilities(server, model);
        let rates = &model["rates"];
        assert_eq!(rates["cutoff"]["cutoff"], model["cutoff"]);
        for point in items(&rates["cutoffs"]).iter().chain(rates.get("cutoff")) {
            let shown = [number(&point["approval_rate"]), point["default_rate"].as_f64().unwrap_or(0.0)];
            assert_near(&shown, &self.rates(&probabilities, |p| p < number(&point["cutoff"])), 1e-12);
        }
        let mut from = 0.0;
        for (at, grade) in model["grades"].as_array().into_iter().flatten().enumerate() {
            let below = grade["below"].as_f64().unwrap_or(1.0);
            let shown =
                [number(&rates["grades"][at]["share"]), rates["grades"][at]["observed"].as_f64().unwrap_or(0.0)];
            assert_near(&shown, &self.rates(&probabilities, |p| from <= p && p < below), 1e-12);
            from = below;
        }

        let known = probabilities.iter().zip(&self.outcomes).filter_map(|(p, outcome)| Some((*p, (*outcome)?)));
        let losses: Vec<_> = known.map(|(p, defaulted)| -(if defaulted { p } else { 1.0 - p }).ln()).collect();
        let metrics = &model["metrics"][if model["measured_on"].is_null() { "training" } else { "validation" }];
        assert_near(&[number(&metrics["log_loss"])], &[losses.iter().sum::<f64>() / losses.len() as f64], 1e-10);

        let explained = self.predictions(server, model, "&explain=true");
        let mean =
            |figure: &dyn Fn(&Value) -> &Value| explained.iter().map(|each| number(figure(each))).sum::<f64>() / 1500.0;
        assert_near(&[mean(&|each| &each["log_odds"])], &[number(&model["mean_log_odds"])], 1e-3);
        assert_near(&[mean(&|each| &each["contributions"]["ratio"])], &[0.0], 1e-3);

        let path = format!("/v1/models/{}/evaluate", reference(model));
        let drift = server.post(&path, json!({"dataset": dataset})).json(200)["drift"].take();
        for stability in items(&drift["features"]).iter().chain([&drift["score"]]) {
            assert!(number(&stability["psi"]) < 1e-9, "{stability}");
        }
    }
}

fn reference(model: &Value) -> String {
    format!("{}@{}", text(&model["name"]), model["version"])
}

fn revise(server: &Server, model: &Value, options: Value) -> Reply {
    server.post(&format!("/v1/models/{}/revise", reference(model)), options)
}

fn export(server: &Server, model: &Value, format: &str) -> String {
    server.call("GET", &format!("/v1/models/{}/export?format={format}", reference(model)), "").text()
}

fn import(server: &Server, query: &str, body: impl Into<Vec<u8>>) -> Reply {
    server.call("POST", &format!("/v1/models/m/versions?{query}"), body)
}

#[test]
fn every_chain_of_revisions_and_imports_keeps_its_figures_true() {
    let server = Server::start(&[]);
    let kinds = [json!({}), json!({"scorecard": {}}), json!({"scorecard": {"round": true}}), json!({"curves": {}})];
    for seed in 0..std::env::var("LOGITD_TEST_SEEDS").map_or(8, |count| count.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let books = [Book::new(&mut random, false), Book::new(&mut random, true)];
        let datasets = books.each_ref().map(|book| server.upload(book.csv()));
        let job = server.submit("m", &datasets[0], kinds[seed as usize % 4].clone(), 100).json(202);
        let mut model = server.get(&format!("/v1/models/m@{}", job["version"]));
        let mut measured_on = 0;
        for step in 0..6 {
            let before = books[0].probabilities(&server, &model);
            let bound = 0.1 + random.f64() / 4.0;
            let other = random.usize(..2);
            let measuring = format!("dataset={}&target=default", text(&datasets[other]));
            // How far each log-odds may be from what it was, beyond a shift that all of them share.
            let mut allowance = 0.0;
            let choice = random.u8(..7);
            let reply = match choice {
                0 => revise(&server, &model, json!({"cutoff": bound})),
                1 => revise(&server, &model, json!({"grades": [{"name": "A", "below": bound}, {"name": "B"}]})),
                2 if model["whole_points"] != true => {
                    revise(&server, &model, json!({"points": {"pdo": 100.0 * bound}}))
                }
                3 => {
                    allowance = 1e-9;
                    revise(&server, &model, json!({"calibrate": {"dataset": datasets[other], "rate": bound}}))
                }
                4 => {
                    measured_on = other;
                    revise(&server, &model, json!({"dataset": datasets[other]}))
                }
                5 => {
                    allowance = 1e-9;
                    measured_on = other;
                    let mut edited: Value = serde_json::from_str(&export(&server, &model, "json")).unwrap();
                    edited["fingerprint"] = json!("");
                    let as_table = model["scorecard"].is_array() && random.bool();
                    import(
                        &server,
                        &measuring,
                        if as_table { export(&server, &model, "csv") } else { edited.to_string() },
                    )
                }
                _ => import(&server, "", export(&server, &model, "json")),
            };
            model = reply.json(201);
            println!("seed {seed}, step {step}, choice {choice}");
            let after = books[0].probabilities(&server, &model);
            let logit = |p: &f64| (p / (1.0 - p)).ln();
            let shift = if choice == 3 { logit(&after[0]) - logit(&before[0]) } else { 0.0 };
            let expected: Vec<_> = before.iter().map(|p| logit(p) + shift).collect();
            assert_near(&after.iter().map(logit).collect::<Vec<_>>(), &expected, allowance);
            books[measured_on].check_figures(&server, &model, &datasets[measured_on]);
        }
    }
}

#[test]
fn a_revision_is_measured_on_its_parents_validation_rows_while_they_exist() {
    let server = Server::start(&[]);
    for validation in [json!({"holdout": 0.3, "seed": 4}), json!({"column": "issued", "from": "2023-06-01"})] {
        let options = json!({"validation": validation, "where": "age > 22"});
        let expected = server.fit(LOANS, with(options.clone(), json!({"cutoff": 0.045})));
        let parent = server.fit(LOANS, options);
        let revised = revise(&server, &parent, json!({"cutoff": 0.045})).json(201);
        assert_eq!(revised["rates"]["rows"], "validation");
        assert_eq!([&revised["rates"], &revised["metrics"]], [&expected["rates"], &expected["metrics"]]);

        let other = server.upload(format!("{LOANS}\n"));
        assert_eq!(server.call("DELETE", &format!("/v1/datasets/{}", text(&parent["dataset"])), "").status, 204);
        let blind = revise(&server, &revised, json!({"calibrate": {"dataset": other, "rate": 0.3}})).json(201);
        assert!(blind["rates"].is_null() && text(&blind["notes"][0]).contains("dataset"));
        let metrics = &blind["metrics"]["validation"];
        assert!(metrics["log_loss"].is_null() && metrics["calibration"].is_null());
        assert_eq!(metrics["auc"], parent["metrics"]["validation"]["auc"]);
        assert_eq!(server.call("GET", &format!("/v1/models/{}/report", reference(&blind)), "").status, 200);
        let tested = server.post(&format!("/v1/models/{}/evaluate", reference(&blind)), json!({"dataset": other}));
        assert_eq!(pluck(&tested.json(200)["warnings"], "code"), json!(["training_rows"]));
    }
}

#[test]
fn a_revision_keeps_the_traffic_of_its_ancestors() {
    let server = Server::start(&[]);
    let first = server.fit(LOANS, json!({}));
    let second = revise(&server, &first, json!({"calibrate": {"dataset": first["dataset"], "rate": 0.3}})).json(201);
    revise(&server, &second, json!({"cutoff": 0.2})).json(201);
    server.probabilities("m@1", json!(vec![applicant(); 600]));
    let [own, inherited] = ["m@1", "m@3"].map(|version| server.get(&format!("/v1/models/{version}/drift")));
    assert_eq!([&inherited["rows"], &inherited["features"]], [&json!(600), &own["features"]]);
    assert_eq!(inherited["score"]["psi"], own["score"]["psi"]);
}

#[test]
fn a_table_of_points_scores_its_sum_and_comes_back_as_it_went_in() {
    let server = Server::start(&[]);
    let model = import(&server, "base=560&odds=10&pdo=25", TABLE).json(201);
    let records = json!([{"age": 29, "housing": "NA"}, {"age": 30, "housing": "own"}, {"age": null, "housing": "rent"}, {"age": -1, "housing": "own"}]);
    let scores = [525.0, 575.0, 520.0, 547.0];
    let expected = scores.map(|score: f64| 1.0 / (1.0 + 10.0 * 2f64.powf((score - 560.0) / 25.0)));
    assert_near(&server.probabilities("m", records.clone()), &expected, 1e-12);

    let table = export(&server, &model, "csv");
    assert!(table.contains("\n(base),,,,500,560,10,25\nage,,30,,10,"), "{table}");
    let form = format!("--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n{table}\r\n--b--\r\n");
    let as_form = |request: reqwest::blocking::RequestBuilder| {
        request.header("content-type", "multipart/form-data; boundary=b").body(form)
    };
    server.send("POST", "/v1/models/m/versions", as_form).json(201);
    import(&server, "", gzip(table.replace(',', ";").as_bytes())).json(201);
    for version in ["m@2", "m@3"] {
        assert_near(&server.probabilities(version, records.clone()), &expected, 1e-12);
    }

    for (from, to, words) in [
        ("age,30,", "age,35,", "\"age\" has ranges that overlap or leave a gap"),
        ("age,30,", "age,25,", "\"age\" has ranges that overlap or leave a gap"),
        ("age,,30", "age,18,30", "\"age\" has ranges that overlap or leave a gap"),
        (",rent,15", ",own,15", "\"housing\" has the same"),
        (",rent,15", ",rent,", "\"housing\""),
        (",-1,7", ",young,7", "\"young\""),
        ("points", "score", "the columns"),
    ] {
        import(&server, "", TABLE.replace(from, to)).problem(422, "invalid_options", words);
    }
    revise(&server, &model, json!({"points": {"pdo": 2}})).problem(422, "invalid_options", "refit");
}

#[test]
fn edited_points_are_refused_and_an_edit_keeps_only_a_parent_of_its_own_model() {
    let server = Server::start(&[]);
    let card = revise(&server, &server.fit(LOANS, json!({"scorecard": {}})), json!({"cutoff": 0.2})).json(201);
    let edited = with(card.clone(), json!({"fingerprint": ""}));
    assert_eq!(import(&server, "", edited.to_string()).json(201)["parent"], 1);
    server.post("/v1/models/other/versions", edited.clone()).json(201);
    assert_eq!(server.post("/v1/models/other/versions", edited.clone()).json(201)["parent"], Value::Null);

    let with_points = |change: &dyn Fn(f64) -> Value| {
        let mut document = edited.clone();
        for bin in document["scorecard"][1]["bins"].as_array_mut().unwrap() {
            bin["points"] = change(number(&bin["points"]));
        }
        import(&server, "", document.to_string())
    };
    with_points(&|points| json!(points - 15.0)).problem(422, "invalid_options", text(&card["scorecard"][1]["feature"]));
    assert_eq!(with_points(&|_| Value::Null).json(201)["scorecard"], card["scorecard"]);
}

#[test]
fn max_features_prefers_what_adds_most_to_a_copy_of_what_it_has() {
    let server = Server::start(&[]);
    let mut random = Rng::with_seed(1);
    let mut table = String::from("noise,copy,strong,weak,bend,default\n");
    for _ in 0..6000 {
        let [noise, strong, weak, bend] = [(); 4].map(|()| (200.0 * random.f64()).round() / 100.0 - 1.0);
        let log_odds: f64 = -2.0 + 1.5 * strong + 0.5 * weak + 2.5 * bend * bend;
        let defaulted = u8::from(random.f64() < 1.0 / (1.0 + (-log_odds).exp()));
        table += &format!("{noise:.2},{:.2},{strong:.2},{weak:.2},{bend:.2},{defaulted}\n", strong + noise / 2.0);
    }
    let plain = server.fit(&*table, json!({"max_features": 2}));
    assert_eq!(pluck(&plain["features"], "name"), json!(["strong", "weak"]));
    assert_eq!(pluck(&plain["dropped"], "reason"), json!(vec!["not_selected"; 3]));
    assert!(plain["coefficients"][0]["p_value"].is_null());
    let curves = server.fit(&*table, json!({"max_features": 2, "curves": {}}));
    assert_eq!(pluck(&curves["features"], "name"), json!(["strong", "bend"]));
    let card = server.fit(&*table, json!({"max_features": 2, "scorecard": {"keep": ["weak"]}}));
    assert_eq!(pluck(&card["features"], "name"), json!(["strong", "weak"]));
}
