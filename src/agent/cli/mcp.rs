//! Serves our tools to a CLI by the Model Context Protocol, over two named pipes.

use std::ffi::CString;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::agent::tools::{self, ToolCall, ToolSet, Toolbox};
use crate::process::Scratch;

const PROTOCOL: &str = "2025-06-18";
const REQUEST_BYTES: u64 = 16 << 20;

/// The command that a CLI starts as its MCP server. It joins its stdin and stdout to the pipes.
pub fn client(scratch: &Scratch) -> [String; 5] {
    let [requests, replies] = pipes(scratch).map(|pipe| pipe.display().to_string());
    let relay = r#"cat "$1" & cat >"$0"; kill $!"#;
    ["/bin/sh".into(), "-c".into(), relay.into(), requests, replies]
}

fn pipes(scratch: &Scratch) -> [PathBuf; 2] {
    ["tools.requests", "tools.replies"].map(|name| scratch.tmp().join(name))
}

pub struct Server {
    requests: BufReader<Receiver>,
    replies: Sender,
}

impl Server {
    pub fn open(scratch: &Scratch) -> io::Result<Self> {
        let [requests, replies] = pipes(scratch);
        Ok(Self {
            requests: BufReader::new(Receiver::from_file(make_pipe(&requests)?)?),
            replies: Sender::from_file(make_pipe(&replies)?)?,
        })
    }

    /// Answers requests until it is dropped, or fails.
    pub async fn serve(mut self, mut toolbox: Toolbox<'_>) -> io::Error {
        loop {
            if let Err(error) = self.serve_one(&mut toolbox).await {
                return error;
            }
        }
    }

    async fn serve_one(&mut self, toolbox: &mut Toolbox<'_>) -> io::Result<()> {
        let mut line = Vec::new();
        (&mut self.requests).take(REQUEST_BYTES).read_until(b'\n', &mut line).await?;
        let request: Value = serde_json::from_slice(&line)?;
        // A notification has no id, and gets no reply.
        let Some(id) = request.get("id") else { return Ok(()) };
        let reply = match result(&request, toolbox).await {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => {
                let error = json!({"code": -32601, "message": "Method not found"});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
        };
        self.replies.write_all(format!("{reply}\n").as_bytes()).await
    }
}

async fn result(request: &Value, toolbox: &mut Toolbox<'_>) -> Option<Value> {
    Some(match request["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": PROTOCOL,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "rallygate", "version": env!("CARGO_PKG_VERSION")},
        }),
        "ping" => json!({}),
        "tools/list" => {
            let mut tools = tools::declare(toolbox.tool_set(), "inputSchema");
            let reading = tools::declare(ToolSet::Read, "inputSchema");
            for tool in &mut tools {
                // Without this a call would wait for a person's approval. An edit changes only a draft.
                tool["annotations"] = json!({"readOnlyHint": reading.contains(tool), "destructiveHint": false, "openWorldHint": false});
            }
            json!({"tools": tools})
        }
        "tools/call" => {
            let call = ToolCall {
                id: String::new(),
                name: request["params"]["name"].as_str()?.to_owned(),
                arguments: request["params"].get("arguments").cloned().unwrap_or(json!({})),
            };
            let outcome = toolbox.run(&call, usize::MAX).await;
            json!({"content": [{"type": "text", "text": outcome.text}], "isError": outcome.refused})
        }
        _ => return None,
    })
}

/// Opened at both ends, so that neither side waits for the other or sees the pipe close.
fn make_pipe(path: &Path) -> io::Result<File> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `name` is a C string that outlives the call.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    OpenOptions::new().read(true).write(true).open(path)
}
