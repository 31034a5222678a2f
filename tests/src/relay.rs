use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use url::Url;

/// More than any login sends at once.
const BULK: usize = 4096;

/// A TCP relay in front of a real server, by which a test takes the server away without stopping it for others.
pub struct Relay {
    /// The server's URL, with the relay's port.
    pub url: String,
    /// How many more bytes the server may send.
    budget: Arc<AtomicI64>,
    sent: Arc<Mutex<Vec<u8>>>,
    /// Of all connections, and of those that have had rows.
    most_at_once: Arc<[AtomicUsize; 2]>,
}

impl Relay {
    pub fn new(url: &str) -> Self {
        let mut url: Url = url.parse().unwrap();
        let (server, listener) = (
            format!("{}:{}", url.host_str().unwrap(), url.port().unwrap()),
            TcpListener::bind("127.0.0.1:0").unwrap(),
        );
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (sent, most_at_once) = Default::default();
        let relay = Self { url: url.into(), budget: Arc::new(i64::MAX.into()), sent, most_at_once };
        let (budget, sent, most) = (relay.budget.clone(), relay.sent.clone(), relay.most_at_once.clone());
        thread::spawn(move || {
            let (open, reading) = (Arc::new(()), Arc::new(()));
            for near in listener.incoming().flatten().filter(|_| budget.load(Ordering::SeqCst) > 0) {
                let far = TcpStream::connect(&server).unwrap();
                let (budget, sent, most) = (budget.clone(), sent.clone(), most.clone());
                let own = Arc::new((open.clone(), OnceLock::new()));
                let (connection, reading) = (Arc::downgrade(&own), Arc::downgrade(&reading));
                let open = Arc::downgrade(&open);
                copy(&near, &far, move |bytes| {
                    let _counted = &own;
                    sent.lock().unwrap().write(bytes).unwrap()
                });
                copy(&far, &near, move |bytes| {
                    if bytes.len() > BULK {
                        connection.upgrade().iter().for_each(|own| drop(own.1.set(reading.upgrade())));
                        for (most, each) in most.iter().zip([&open, &reading]) {
                            most.fetch_max(each.strong_count() - 1, Ordering::SeqCst);
                        }
                    }
                    budget.fetch_sub(bytes.len() as i64, Ordering::SeqCst).clamp(0, bytes.len() as i64)
                        as usize
                });
            }
        });
        relay
    }

    /// After this many more bytes from the server, every connection is closed as if nothing were amiss.
    pub fn cut_after(&self, bytes: i64) {
        self.budget.store(bytes, Ordering::SeqCst);
    }

    /// What the server has been sent since this was last asked.
    pub fn take_sent(&self) -> String {
        String::from_utf8_lossy(&self.take_bytes()).into()
    }

    pub fn take_bytes(&self) -> Vec<u8> {
        std::mem::take(&mut *self.sent.lock().unwrap())
    }

    /// The most connections that were open while rows came. At other moments, one that has closed may still be counted.
    pub fn most_at_once(&self) -> usize {
        self.most_at_once[0].load(Ordering::SeqCst)
    }

    /// Likewise, without those that only carry a cancel.
    pub fn most_reading(&self) -> usize {
        self.most_at_once[1].load(Ordering::SeqCst)
    }

    pub fn mend(&self) {
        self.cut_after(i64::MAX);
    }
}

/// `allow` says how many of the bytes may pass.
fn copy(from: &TcpStream, to: &TcpStream, allow: impl Fn(&[u8]) -> usize + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let allowed = allow(&buffer[..length]);
            if to.write_all(&buffer[..allowed]).is_err() || allowed < length {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}
