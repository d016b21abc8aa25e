//! Headless Chromium, driven over the pipes of its DevTools protocol. It opens files, and resolves no host.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use tempfile::TempDir;

/// Chromium reads commands from descriptor 3, and answers on 4. Its sandbox does not start in a container.
const COMMAND: &str = "exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1280,900 --user-data-dir=\"$0\" 3<&0 4>&1 >/dev/null 2>&1";

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Browser {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", COMMAND]).arg(profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Browser { child, answers, session: None, events: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium is not installed, or has ended");
        serde_json::from_slice(&bytes).unwrap()
    }

    fn send(&mut self, message: &Value) -> std::io::Result<()> {
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes())
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.send(&message).expect("chromium is not installed, or has ended");
        loop {
            let mut answer = self.receive();
            assert!(answer["error"].is_null(), "{method}: {answer}");
            if answer["id"] == 1 {
                return answer["result"].take();
            }
            self.events.push(answer);
        }
    }

    /// Loads a page, and forgets the events of the one before.
    pub fn open(&mut self, page: &Path) {
        self.events.clear();
        let opened = self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        assert!(opened["errorText"].is_null(), "{}: {opened}", page.display());
        let is_loaded = |event: &Value| event["method"] == "Page.loadEventFired";
        while !self.events.iter().skip_while(|event| event["method"] != "Network.requestWillBeSent").any(is_loaded) {
            let event = self.receive();
            self.events.push(event);
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut answer = self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }));
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    /// The address of every request since the page was opened, and every error, blocked requests among them.
    pub fn traffic(&self) -> Vec<String> {
        let describe = |event: &Value| match event["method"].as_str()? {
            "Network.requestWillBeSent" => Some(event["params"]["request"]["url"].as_str()?.to_owned()),
            "Log.entryAdded" | "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" => Some(event.to_string()),
            _ => None,
        };
        self.events.iter().filter_map(describe).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.send(&json!({ "id": 1, "method": "Browser.close" }));
        let _ = self.child.wait();
    }
}
