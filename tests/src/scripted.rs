use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// A web server for the answers that no server of the lab gives on request.
pub struct Scripted {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    /// `answer` is given a whole request. It gives a status with any headers on further lines, and a body.
    pub fn new(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (mut reader, mut request) = (BufReader::new(&socket), String::new());
                while reader.read_line(&mut request).is_ok_and(|length| length > 2) {}
                let length =
                    request.lines().find_map(|own| own.strip_prefix("content-length: ")?.parse().ok());
                reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                let (head, body) = answer(&request);
                requests.lock().unwrap().push(request);
                let head = head.replace('\n', "\r\n");
                let _ = write!(
                    &socket,
                    "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        server
    }

    /// Those since this was last asked.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut *self.requests.lock().unwrap())
    }
}
