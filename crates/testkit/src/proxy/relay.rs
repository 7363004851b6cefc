//! A loopback TCP relay in front of a plain HTTP server, which can hold requests.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::hold::{Hold, Holds, Moment, Rule};

const BUFFER: usize = 64 * 1024;

pub struct Relay {
    /// As host:port.
    pub address: String,
    holds: Arc<Holds>,
}

impl Relay {
    pub(crate) fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let relay = Self { address: listener.local_addr().expect("an address").to_string(), holds: Arc::default() };
        let (holds, server) = (Arc::downgrade(&relay.holds), server.to_owned());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (Some(holds), Ok(server)) = (holds.upgrade(), TcpStream::connect(&server)) else { return };
                thread::spawn(move || pass_both_ways(&client, &server, &holds));
            }
        });
        relay
    }

    /// Leaves every request unanswered that starts in one of these ways, such as `PUT /logs`, while the result lives.
    pub fn hold(&self, starts: &[&str], moment: Moment) -> Hold {
        self.holds.add(starts, 0, moment)
    }

    /// Like `hold`, for every write after the first `passes`.
    pub fn hold_writes_after(&self, passes: usize, moment: Moment) -> Hold {
        self.holds.add(&["PUT ", "POST ", "DELETE "], passes, moment)
    }
}

impl Drop for Relay {
    /// One more connection ends the listening thread.
    fn drop(&mut self) {
        self.holds = Arc::default();
        let _ = TcpStream::connect(&self.address);
    }
}

fn pass_both_ways(client: &TcpStream, server: &TcpStream, holds: &Holds) {
    let held = OnceLock::new();
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = pass_replies(server, client, &held);
            client.shutdown(Shutdown::Both)
        });
        let _ = pass_requests(client, server, holds, &held);
        let _ = server.shutdown(Shutdown::Both);
    });
}

/// A client sends a request only after the previous reply, so each request begins at the start of a socket read.
fn pass_requests(
    mut client: &TcpStream,
    mut server: &TcpStream,
    holds: &Holds,
    held: &OnceLock<Arc<Rule>>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER];
    while let length @ 1.. = client.read(&mut buffer)? {
        if let Some(rule) = holds.find(|start| buffer[..length].starts_with(start.as_bytes())) {
            if rule.moment == Moment::BeforeEffect {
                rule.wait();
                break;
            }
            held.get_or_init(|| rule);
        }
        server.write_all(&buffer[..length])?;
    }
    Ok(())
}

fn pass_replies(mut server: &TcpStream, mut client: &TcpStream, held: &OnceLock<Arc<Rule>>) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER];
    while let length @ 1.. = server.read(&mut buffer)? {
        if let Some(rule) = held.get() {
            rule.wait();
            break;
        }
        client.write_all(&buffer[..length])?;
    }
    Ok(())
}
