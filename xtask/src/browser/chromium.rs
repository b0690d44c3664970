//! Drives one tab of headless Chromium through its DevTools protocol, over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync";

pub struct Tab {
    browser: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
    _profile: TempDir,
}

impl Tab {
    pub fn start(chromium: &Path) -> Result<Self> {
        let profile = TempDir::new()?;
        // Chromium reads descriptor 3, and writes descriptor 4.
        let mut browser = Command::new("sh")
            .args(["-c", "exec \"$0\" \"$@\" 3<&0 4>&1 >/dev/null 2>&1"])
            .arg(chromium)
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (requests, replies) =
            browser.stdin.take().zip(browser.stdout.take()).context("no pipes")?;
        let replies = BufReader::new(replies);
        let mut tab =
            Self { browser, requests, replies, session: None, last_id: 0, _profile: profile };
        let target = tab.call("Target.createTarget", json!({ "url": "about:blank" }))?;
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        tab.session = Some(tab.call("Target.attachToTarget", attach)?["sessionId"].take());
        for domain in ["Page", "Runtime", "Network", "Log"] {
            tab.call(&format!("{domain}.enable"), json!({}))?;
        }
        tab.resize(1280, 720)?;
        Ok(tab)
    }

    pub fn resize(&mut self, width: u32, height: u32) -> Result<()> {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size).map(drop)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.requests.write_all(format!("{request}\0").as_bytes())?;
        loop {
            let mut message = self.receive()?;
            if message["id"] == self.last_id {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
        }
    }

    /// The next message. It is an error if the page throws, opens a dialog or asks for anything.
    fn receive(&mut self) -> Result<Value> {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes)?;
        bytes.pop().context("Chromium has ended")?;
        let message: Value = serde_json::from_slice(&bytes)?;
        let is_own_file = message["params"]["type"] == "Document"
            && message["params"]["request"]["url"]
                .as_str()
                .is_some_and(|it| it.starts_with("file:"));
        match message["method"].as_str().unwrap_or_default() {
            "Network.requestWillBeSent" if is_own_file => Ok(message),
            "Network.requestWillBeSent"
            | "Runtime.exceptionThrown"
            | "Log.entryAdded"
            | "Page.javascriptDialogOpening" => bail!("the page has caused {message}"),
            _ => Ok(message),
        }
    }

    pub fn open(&mut self, file: &Path) -> Result<()> {
        let escape = |byte: u8| if byte == b'/' { "/".to_owned() } else { format!("%{byte:02X}") };
        let path: String = file.to_string_lossy().bytes().map(escape).collect();
        self.call("Page.navigate", json!({ "url": format!("file://{path}") }))?;
        self.wait_for("document.readyState === 'complete'")
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", params)?;
        ensure!(reply["exceptionDetails"].is_null(), "{expression}: {}", reply["result"]);
        Ok(reply["result"]["value"].take())
    }

    pub fn expect(&mut self, expression: &str, wanted: impl Into<Value>) -> Result<()> {
        let (found, wanted) = (self.evaluate(expression)?, wanted.into());
        ensure!(found == wanted, "`{expression}` is {found}, and not {wanted}");
        Ok(())
    }

    pub fn wait_for(&mut self, condition: &str) -> Result<()> {
        for _ in 0..3000 {
            if self.evaluate(condition)? == true {
                return Ok(());
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        bail!("`{condition}` never holds")
    }

    /// Clicks, with the mouse, the first element of `selector` whose text starts with `text`.
    pub fn click(&mut self, selector: &str, text: &str) -> Result<()> {
        let point = self.evaluate(&format!(
            "(() => {{
                const all = [...document.querySelectorAll({})];
                const node = all.find((node) => node.textContent.startsWith({}));
                node.scrollIntoView({{ block: 'nearest', inline: 'nearest' }});
                const {{ x, y, width, height }} = node.getBoundingClientRect();
                return [x + width / 2, y + height / 2];
            }})()",
            json!(selector),
            json!(text)
        ))?;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event)?;
        }
        Ok(())
    }

    pub fn type_text(&mut self, text: &str) -> Result<()> {
        text.chars().try_for_each(|character| {
            let key = if character == '\n' { "Enter".to_owned() } else { character.to_string() };
            let event = json!({ "type": "keyDown", "key": key, "text": character });
            self.call("Input.dispatchKeyEvent", event).map(drop)
        })
    }

    pub fn screenshot(&mut self, file: &Path) -> Result<()> {
        let picture = self.call("Page.captureScreenshot", json!({}))?;
        let bytes = BASE64_STANDARD.decode(picture["data"].as_str().context("no picture")?)?;
        Ok(std::fs::write(file, bytes)?)
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        // Closing lets it end its helpers before the profile is removed.
        _ = self.requests.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0");
        _ = self.browser.wait();
    }
}
