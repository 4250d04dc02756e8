//! Groups, sampling weights and the verdict.

use serde_json::{Value, json};

use crate::support::*;

/// 60 of 300 default where x is 0, and 120 of 300 where it is 1. Each customer has `months` rows that are all the same.
fn customers(months: usize, weight: f64) -> String {
    let mut table = String::from("customer_id,x,w,default\n");
    for _ in 0..months {
        for customer in 0..600 {
            let x = customer % 2;
            table += &format!("c{customer},{x},{weight},{}\n", u8::from(customer / 2 % 5 <= x));
        }
    }
    table
}

/// Woolf's standard error of that table's log odds ratio.
fn woolf() -> f64 {
    (1.0_f64 / 60.0 + 1.0 / 240.0 + 1.0 / 120.0 + 1.0 / 180.0).sqrt()
}

fn std_error(model: &Value) -> f64 {
    number(&model["coefficients"][0]["std_error"])
}

fn check<'a>(model: &'a Value, name: &str) -> &'a Value {
    &items(&model["verdict"]["checks"]).iter().find(|check| check["name"] == name).unwrap()["status"]
}

#[test]
fn a_customer_counts_once_however_many_rows_repeat_them() {
    let server = Server::start(&[]);
    let model = server.fit(customers(8, 1.0), json!({"exclude": ["w"]}));
    assert_eq!(model["group"], json!({"column": "customer_id", "groups": 600}));
    let correction = 600.0 / 599.0 * 4799.0 / 4798.0_f64;
    assert_near(&[std_error(&model)], &[woolf() * correction.sqrt()], 1e-6);

    let ungrouped = server.fit(customers(8, 1.0), json!({"features": ["x"], "group": false}));
    assert_near(&[std_error(&ungrouped)], &[woolf() / 8.0_f64.sqrt()], 1e-6);
}

#[test]
fn the_scale_of_sampling_weights_is_no_evidence() {
    let server = Server::start(&[]);
    for weight in [0.01, 400.0] {
        let model = server.fit(customers(1, weight), json!({"weight": "w"}));
        assert_eq!(model["weight_kind"], "sample");
        assert_near(&[std_error(&model)], &[woolf()], 1e-6);
    }
    let counted = server.fit(customers(1, 400.0), json!({"weight": "w", "weight_kind": "count"}));
    assert_near(&[std_error(&counted)], &[woolf() / 20.0], 1e-6);
}

#[test]
fn only_a_model_whose_checks_all_ran_passes_and_noise_is_held_back() {
    let server = Server::start(&[]);
    let validated = server.fit(customers(1, 1.0), json!({"features": ["x"], "validation": {"folds": 5}}));
    assert_eq!(validated["verdict"]["status"], "pass", "{}", validated["verdict"]);
    let unvalidated = server.fit(customers(1, 1.0), json!({"features": ["x"]}));
    assert_eq!(unvalidated["verdict"]["status"], "review");
    assert_eq!(check(&unvalidated, "validation"), "not_checked");

    let noise = server.upload(counts(&[("0", 240, 60), ("1", 238, 62)]));
    let job = server.submit("noise", &noise, json!({}), 60).json(202);
    assert_eq!(check(&job, "no_signal"), "fail");
    assert_eq!(job["promoted"], false);
}

#[test]
fn a_scorecard_keeps_a_flag_with_no_defaults_on_one_side_and_so_finds_a_copy_of_the_target() {
    let server = Server::start(&[]);
    let rows = (0..600).map(|row| (row % 2, u8::from(row / 2 % 5 <= row % 2)));
    let table: String = rows.map(|(x, default)| format!("{x},{default},{default}\n")).collect();
    let model = server.fit(format!("x,copy,default\n{table}"), json!({"scorecard": {}}));
    assert_eq!(check(&model, "leak"), "fail");
    assert_eq!(model["warnings"][0]["features"], json!(["copy"]));
}

#[test]
fn few_groups_widen_an_interval_as_students_t_does() {
    let server = Server::start(&[]);
    let rows = (0..1100).map(|row| format!("b{},{},{}\n", row / 100, row % 2, u8::from(row / 2 % 7 <= row % 2 * 2)));
    let table = format!("branch,x,default\n{}", rows.collect::<String>());
    let model = server.fit(table, json!({"group": "branch", "features": ["x"]}));
    let term = &model["coefficients"][0];
    let half_width = number(&term["interval"][1]) - number(&term["estimate"]);
    // The tables' 97.5th percentile at 10 degrees of freedom.
    assert_near(&[half_width / std_error(&model)], &[2.228_139], 1e-5);
}
