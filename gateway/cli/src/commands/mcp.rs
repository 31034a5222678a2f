//! MCP on standard input and output: each message is passed to the gateway's own `/mcp`, with the user's token.

use std::collections::HashMap;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, anyhow};
use reqwest::{Method, header};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::{AbortHandle, JoinSet};

use crate::client::Client;

/// How long answers are still waited for, once the input has ended.
const LAST_ANSWERS_TIME: Duration = Duration::from_secs(5);
const PARSE_ERROR: i32 = -32_700;
const SERVER_ERROR: i32 = -32_000;

fn failure(id: &Value, code: i32, message: impl std::fmt::Display) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message.to_string()}})
}

fn print(message: &Value) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{message}")?)
}

/// Gives the reply, which for a notification is null.
async fn relay(client: &Client, message: &Value, agreed: Option<&str>) -> Result<Value> {
    let params = &message["params"];
    let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str().or(agreed);
    let headers = [
        ("mcp-protocol-version", version),
        ("mcp-method", message["method"].as_str()),
        ("mcp-name", params["name"].as_str()),
    ];
    let mut request =
        client.request(Method::POST, &["mcp"]).header(header::ACCEPT, "application/json, text/event-stream");
    for (name, value) in headers {
        request = value.into_iter().fold(request, |request, value| request.header(name, value));
    }
    let response = client.exchange(request.json(message)).await?;
    let (status, text) = (response.status(), response.text().await?);
    let last_event = text.lines().filter_map(|line| line.strip_prefix("data:")).next_back();
    match serde_json::from_str(last_event.unwrap_or(&text)).unwrap_or(Value::Null) {
        reply if reply.get("jsonrpc").is_some() || status.is_success() => Ok(reply),
        problem => Err(anyhow!(
            "{}",
            problem["detail"].as_str().unwrap_or(&format!("the gateway answered {status}: {text}"))
        )),
    }
}

pub async fn run(client: &Client) -> Result<()> {
    let (mut lines, mut agreed) = (BufReader::new(tokio::io::stdin()).lines(), None::<String>);
    let (mut calls, mut waiting) = (JoinSet::<Value>::new(), HashMap::<String, AbortHandle>::new());
    loop {
        let line = tokio::select! {
            line = lines.next_line() => line?,
            Some(ended) = calls.join_next() => {
                waiting.retain(|_, call| !call.is_finished());
                if let Some(reply) = ended.ok().filter(|reply| !reply.is_null()) {
                    agreed = reply["result"]["protocolVersion"].as_str().map(Into::into).or(agreed);
                    print(&reply)?;
                }
                continue;
            }
        };
        let Some(line) = line else { break };
        match serde_json::from_str::<Value>(line.trim_start_matches('\u{feff}')) {
            Err(_) if line.trim().is_empty() => {}
            Err(cause) => print(&failure(&Value::Null, PARSE_ERROR, cause))?,
            // Dropping the request closes its connection, which cancels the query.
            Ok(message) if message["method"] == "notifications/cancelled" => {
                waiting
                    .remove(&message["params"]["requestId"].to_string())
                    .iter()
                    .for_each(AbortHandle::abort);
            }
            Ok(message) => {
                let (client, agreed, key) = (client.clone(), agreed.clone(), message["id"].to_string());
                let call = calls.spawn(async move {
                    let reply = relay(&client, &message, agreed.as_deref()).await;
                    message.get("id").map_or(Value::Null, |id| {
                        reply.unwrap_or_else(|cause| failure(id, SERVER_ERROR, cause))
                    })
                });
                waiting.insert(key, call);
            }
        }
    }
    let deadline = tokio::time::Instant::now() + LAST_ANSWERS_TIME;
    while let Ok(Some(ended)) = tokio::time::timeout_at(deadline, calls.join_next()).await {
        ended.iter().filter(|reply| !reply.is_null()).try_for_each(print)?;
    }
    Ok(())
}
