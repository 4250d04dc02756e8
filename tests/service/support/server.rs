//! A logitd process on loopback, and calls to it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{eventually, items, number, text, with};

pub const BINARY: &str = env!("CARGO_BIN_EXE_logitd");

pub struct Server {
    pub url: String,
    /// Sent with every call.
    pub key: Option<String>,
    /// Shell commands that run before the server does.
    pub prelude: &'static str,
    flags: Vec<String>,
    folder: tempfile::TempDir,
    process: Option<Child>,
    client: Client,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    /// Checks that this is a problem document whose detail has `words`.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str, words: &str) -> Value {
        let body = self.json(status);
        assert_eq!(self.headers["content-type"], "application/problem+json", "{body}");
        assert_eq!(body["code"], code, "{body}");
        assert!(text(&body["detail"]).contains(words), "{words:?} is not in {body}");
        body
    }
}

/// A database and a storage prefix of the test's own, if the suite is run on shared state.
fn shared_state() -> Vec<String> {
    let Ok(database) = std::env::var("LOGITD_TEST_DATABASE_URL") else { return Vec::new() };
    let storage = std::env::var("LOGITD_TEST_STORAGE_URL").unwrap();
    let name = format!("test_{}", uuid::Uuid::now_v7().simple());
    let create = async {
        let (client, connection) = tokio_postgres::connect(&database, tokio_postgres::NoTls).await?;
        tokio::spawn(connection);
        client.batch_execute(&format!("CREATE DATABASE {name}")).await
    };
    tokio::runtime::Runtime::new().unwrap().block_on(create).unwrap();
    let (database_server, _) = database.rsplit_once('/').unwrap();
    vec![format!("--database-url={database_server}/{name}"), format!("--storage-url={storage}/{name}")]
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        let mut server = Self::local(flags);
        server.flags.extend(shared_state());
        server.run();
        server
    }

    /// On its own data dir whatever the suite runs on, and not yet started.
    pub fn local(flags: &[&str]) -> Self {
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(std::time::Duration::from_secs(120))
            .build()
            .unwrap();
        let flags = flags.iter().map(|flag| flag.to_string()).collect();
        let folder = tempfile::tempdir().unwrap();
        Self { url: String::new(), key: None, prelude: "", flags, folder, process: None, client }
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        self.folder.path().join(inside)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{}\nexec \"$0\" \"$@\"", self.prelude), BINARY, "serve", "--listen=127.0.0.1:0"]);
        command.env("LOGITD_DRAIN_SECONDS", "0").arg("--data-dir").arg(self.path("data")).args(&self.flags);
        command
    }

    /// Starts the process, and waits until it listens.
    pub fn run(&mut self) {
        let log = File::create(self.path("log")).unwrap();
        self.process = Some(self.command().stderr(log).spawn().unwrap());
        eventually("the server listens", || {
            let exit = self.process.as_mut().unwrap().try_wait().unwrap();
            assert!(exit.is_none(), "{}", self.log());
            self.logged_url().is_some()
        });
        self.url = self.logged_url().unwrap();
    }

    /// The server chooses its port, and says which in its log.
    fn logged_url(&self) -> Option<String> {
        for line in self.log().lines() {
            let entry: Value = serde_json::from_str(line).unwrap_or_default();
            if let Some(url) = entry["url"].as_str() {
                return Some(url.to_owned());
            }
        }
        None
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.process.take().unwrap().wait().unwrap()
    }

    pub fn crash_and_restart(&mut self) {
        self.stop(Signal::KILL);
        self.run();
    }

    pub fn send(&self, method: &str, path: &str, build: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Reply {
        let mut request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = build(request).send().unwrap();
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            bytes: response.bytes().unwrap().into(),
        }
    }

    pub fn call(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Reply {
        self.send(method, path, |request| request.body(body.into()))
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, body.to_string())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, "").json(200)
    }

    /// Returns the dataset's id.
    #[track_caller]
    pub fn upload(&self, table: impl Into<Vec<u8>>) -> Value {
        self.call("POST", "/v1/datasets", table).json(201)["id"].take()
    }

    /// Fits `name` to a dataset, waiting up to `wait` seconds.
    pub fn submit(&self, name: &str, dataset: &Value, options: Value, wait: u32) -> Reply {
        self.post(
            &format!("/v1/models/{name}/fit?wait={wait}"),
            with(json!({"dataset": dataset, "target": "default"}), options),
        )
    }

    pub fn try_fit(&self, table: impl Into<Vec<u8>>, options: Value) -> Reply {
        self.submit("m", &self.upload(table), with(json!({"promote": true, "breaking": true}), options), 100)
    }

    /// Fits the model `m`, makes the version live, and returns it.
    #[track_caller]
    pub fn fit(&self, table: impl Into<Vec<u8>>, options: Value) -> Value {
        assert_eq!(self.try_fit(table, options).json(202)["state"], "succeeded");
        self.get("/v1/models/m")
    }

    #[track_caller]
    pub fn probabilities(&self, model: &str, records: Value) -> Vec<f64> {
        let answer = self.post(&format!("/v1/models/{model}/predict"), records).json(200);
        items(&answer["predictions"]).iter().map(|each| number(&each["probability"])).collect()
    }

    /// The probabilities of `m` at these values of `x`.
    #[track_caller]
    pub fn at(&self, values: Value) -> Vec<f64> {
        self.probabilities("m", items(&values).iter().map(|x| json!({"x": x})).collect())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.process.is_some() {
            self.stop(Signal::KILL);
        }
    }
}
