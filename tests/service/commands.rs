//! The client commands.

use std::io::Write;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

fn command(server: &Server, line: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(line.split(' ')).env("LOGITD_URL", &server.url).current_dir(server.path(""));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

struct Printed {
    out: String,
    errors: String,
}

#[track_caller]
fn run(server: &Server, line: &str, input: &str, code: i32) -> Printed {
    let mut process = command(server, line).spawn().unwrap();
    _ = process.stdin.take().unwrap().write_all(input.as_bytes());
    let output = process.wait_with_output().unwrap();
    let out = String::from_utf8(output.stdout).unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{line}: {out}{errors}");
    Printed { out, errors }
}

/// The output of a command that succeeds, with one space between the cells of a table.
#[track_caller]
fn shown(server: &Server, line: &str, input: &str) -> String {
    let out = run(server, line, input, 0).out;
    out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[track_caller]
fn assert_has(output: &str, wanted: &[&str]) {
    for words in wanted {
        assert!(output.contains(words), "{words:?} is not in\n{output}");
    }
}

#[test]
fn from_a_file_to_a_scored_file_and_through_the_registry() {
    let server = Server::start(&[]);
    std::fs::write(server.path("past.csv"), two_by_two()).unwrap();
    let Printed { out: summary, errors } = run(&server, "fit past.csv --target default --name m", "", 0);
    let slope: Vec<_> = summary.lines().find(|line| line.starts_with("x ")).unwrap().split_whitespace().collect();
    assert_eq!((&slope[..5], &*errors), (&["x", "2.197", "1.633", "1.35", "0.178"][..], ""));
    let Printed { out: scored, errors } = run(&server, "predict m --keep id", "id,x\n01,1\n02,old\n", 3);
    assert!(scored.starts_with("id,probability,") && scored.lines().count() == 3 && errors.contains("1 of 2"));

    let json = |line: &str, input: &str| serde_json::from_str::<Value>(&run(&server, line, input, 0).out).unwrap();
    assert_near(&[number(&json("predict m --json", "{\"x\": 1}")["probability"])], &[0.75], 1e-6);
    let second = json("fit - --target default --name m --l2 0.5 --points --reason-codes x=7 --json", &two_by_two());
    assert_eq!(
        second["options"],
        json!({"l2": 0.5, "points": {"base": 600.0, "odds": 50.0, "pdo": 20.0}, "reason_codes": {"x": "7"}})
    );
    assert_eq!(run(&server, "promote m@2", "", 0).out, "m@2 is now live.\n");
    run(&server, "export m@1 --output m.json", "", 0);
    for (line, words) in [
        ("evaluate m past.csv --against m@1", "DeLong"),
        ("import m.json --name copy", "copy@1 (live)"),
        ("models", "live=2"),
        ("models m", "m@1"),
        ("jobs", "succeeded"),
        ("report m", "<svg"),
        ("export m --format sql", "probability"),
        (&format!("health --listen {}", server.url.trim_start_matches("http://")), ""),
    ] {
        assert!(run(&server, line, "", 0).out.contains(words), "{line}");
    }
    assert_eq!(items(&server.get("/v1/datasets")["items"]).len(), 2);
}

#[test]
fn a_mistake_says_what_to_type_and_leaves_nothing() {
    let server = Server::start(&[]);
    for (line, input, words) in [
        ("fit - --target y --name m", "x,y\n1,a\n2,b\n", "--positive"),
        ("fit - --target y --name m", "x;y\n1,200;0\n", "--decimal"),
        ("fit - --target z --name m", "x\x1b[2J,y\n1,0\n", "x\\u{1b}[2J"),
        ("fit absent.csv --target y --name m", "", "absent.csv"),
        ("predict m", "x\n1\n", "logitd models"),
        ("promote m", "", "m@2"),
        ("revise m", "", "--cutoff"),
    ] {
        let Printed { out, errors } = run(&server, line, input, 1);
        assert!(out.is_empty() && errors.contains(words), "{line}: {errors}");
    }
    assert_has(&run(&server, "fit --curves past.csv --target y --name m", "", 2).errors, &["A file goes before it"]);
    assert_eq!(server.get("/v1/datasets")["items"], json!([]));
}

#[test]
fn an_interrupt_cancels_the_job() {
    let server = Server::start(&["--demo"]);
    let line = "fit --dataset demo --target default --name m --learning-rate 1e-12 --max-iterations 1000000000000";
    let mut process = command(&server, line).spawn().unwrap();
    let state = || server.get("/v1/jobs")["items"][0]["state"].clone();
    eventually("the job runs", || state() == "running");
    kill_process(Pid::from_child(&process), Signal::INT).unwrap();
    assert_eq!((process.wait().unwrap().code(), state()), (Some(130), json!("cancelled")));
}

#[test]
fn a_summary_says_why_a_version_is_held_back_and_ends_with_the_verdict() {
    let server = Server::start(&["--demo"]);
    let line = "fit --dataset demo --target default --name m --solver gd --max-iterations 1";
    let summary = run(&server, line, "", 0).out;
    assert!(summary.contains("held back") && summary.contains("logitd promote m@1"), "{summary}");
    assert!(summary.rsplit("\n\n").next().unwrap().starts_with("Verdict: fail"), "{summary}");
    let errors = run(&server, &format!("{line} --json"), "", 0).errors;
    assert!(errors.contains("Warning (not_converged)"), "{errors}");
}

#[test]
fn a_policy_is_set_back_tested_recalibrated_and_removed() {
    let server = Server::start(&[]);
    // The model gives a the probability 0.1, and b 0.5.
    shown(&server, "fit - --target default --name m", &counts(&[("a", 90, 10), ("b", 50, 50)]));
    let revised = shown(&server, "revise m --cutoff 0.3 --grades A=0.2,B --note first --promote", "");
    assert_has(
        &revised,
        &["m@2 (live)", "A 20% 50.0% 100 10 10.0% 10.0%", "approves 50.0% of the training rows, of whom 10.0%"],
    );

    shown(&server, "datasets later --upload -", &counts(&[("a", 75, 25), ("b", 25, 75)]));
    assert_has(&shown(&server, "datasets later", ""), &["later: 200 rows", "x text a | b"]);
    let tested = shown(&server, "evaluate m --dataset later --by x", "");
    assert_has(&tested, &["A 50.0% 100 25 10.0% 25.0%", "b 100 50.0% 75.0%"]);
    assert_has(&shown(&server, "evaluate m --dataset later --where x='b'", ""), &["m@2 on 100 rows"]);
    assert_has(&shown(&server, "back-tests m", ""), &["later x 200 30.0% 50.0% 0.750"]);

    // Both odds triple, from 1/9 and 1 to 1/3 and 3, and ln 3 is 1.0986.
    assert_has(&shown(&server, "revise m --calibrate dataset=later", ""), &["moved by +1.0986"]);
    shown(&server, "revise m --cutoff null --grades []", "");
    let bare = server.get("/v1/models/m@4");
    assert!(bare["cutoff"].is_null() && bare["grades"].is_null(), "{bare}");
    assert_has(
        &shown(&server, "history m", ""),
        &["m@2 was made by a revision of m@1: cutoff set to", "m@2 went live"],
    );

    shown(&server, "predict m --monitor", &format!("x\n{}{}", "a\n".repeat(100), "b\n".repeat(400)));
    // The index is 0.3 ln(0.5 / 0.2) + 0.3 ln(0.8 / 0.5).
    assert_has(&shown(&server, "drift m", ""), &["Records scored: 500.", "x shifted 0.416", "b 50.0% 80.0%"]);
}

#[test]
fn curves_and_derived_fields_are_flags() {
    let server = Server::start(&["--demo"]);
    let options = "--curves pairs=0 --derive debt=greatest(income*debt_ratio,0) --where housing='rent'";
    let summary = shown(&server, &format!("fit --dataset demo --target default --name m {options}"), "");
    assert_has(&summary, &["Importance", "debt = greatest(income*debt_ratio,0)", "Only rows where housing='rent'"]);
    assert_eq!(server.get("/v1/models/m")["options"]["curves"], json!({"pairs": 0}));
    let query = shown(&server, "export m --dialect spark --table book --explain", "");
    assert_has(&query, &["`book`", "reason_4"]);
}

#[test]
fn a_decision_is_logged_shown_joined_to_its_outcome_and_erased() {
    let server = Server::start(&[]);
    let fit = "fit - --target default --name m --cutoff 0.3 --reason-codes x=R1";
    shown(&server, fit, &counts(&[("a", 90, 10), ("b", 50, 50)]));
    assert_has(&run(&server, "log m", "", 1).errors, &["--field"]);
    assert_has(&shown(&server, "log m --field id --days 30", ""), &["by its id", "30 days"]);
    shown(&server, "predict m --monitor", "id,x\n申请/1,b\n2,a\n");
    // The odds of b are 9 times those of a, so b is ln 3 above their mean.
    assert_has(
        &shown(&server, "decisions m 申请/1", ""),
        &["by m@1", "Probability 50.0%, decline", "x b", "x R1 +1.10"],
    );

    let joined = shown(&server, "outcomes m - --name book", "id,default\n申请/1,1\n2,0\n3,0\n");
    assert_has(&joined, &["book: 2 rows", "decided_at", "Note:"]);
    assert_has(&shown(&server, "decisions m 申请/1 --erase", ""), &["Erased 1 decision.", "--delete"]);
    assert_has(&shown(&server, "decisions m 申请/1", ""), &["No decision"]);
    assert_has(&shown(&server, "log m --stop", ""), &["no longer"]);
    server.call("GET", "/v1/models/m/log", "").problem(404, "not_found", "off");
}
