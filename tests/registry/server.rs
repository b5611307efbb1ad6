//! A registry of our own: a folder beside the workspace, and a server for it on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use camino::Utf8PathBuf;
use sha2::{Digest, Sha256};

use crate::support::txtar::{self, Txtar};
use crate::support::{Fixture, Run};

pub struct Registry {
    pub folder: Utf8PathBuf,
    /// Serves `folder`.
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
    is_closed: Arc<AtomicBool>,
}

/// Subresource Integrity.
pub fn integrity(bytes: impl AsRef<[u8]>) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let bits: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:08b}")).collect();
    let bits = bits + "00";
    let digit =
        |at: usize| char::from(DIGITS[usize::from_str_radix(&bits[at..at + 6], 2).unwrap()]);
    format!("sha256-{}=", String::from_iter((0..bits.len()).step_by(6).map(digit)))
}

/// A workspace whose `//:test` passes if the function `name` of `@name` returns `expected`.
pub fn app(module_file: &str, name: &str, expected: &str) -> Fixture {
    Fixture::new(&format!(
        "-- MODULE.bazel --\nmodule(name = 'app')\n{module_file}\n\
         -- BUILD --\ncc_test(name = 'test', srcs = ['test.c'], deps = ['@{name}'])\n\
         -- test.c --\n#include <stdio.h>\n#include <string.h>\nconst char *{name}(void);\n\
         int main(void) {{ puts({name}()); return strcmp({name}(), {expected:?}) != 0; }}\n"
    ))
}

/// Builds a converted [`app`] and runs its test.
#[track_caller]
pub fn assert_passes(fixture: &Fixture) {
    assert_eq!(fixture.cmake(&[]).passing_tests(), crate::support::names(["//:test"]));
}

impl Registry {
    pub fn new(fixture: &Fixture, name: &str) -> Self {
        let folder = fixture.scratch().join(name);
        fs::create_dir(&folder).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (requests, is_closed) =
            (Arc::<Mutex<Vec<String>>>::default(), Arc::<AtomicBool>::default());
        let this = Self {
            folder: folder.clone(),
            url,
            requests: requests.clone(),
            is_closed: is_closed.clone(),
        };
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
                requests.lock().unwrap().push(path.to_owned());
                let (status, body) = match fs::read(folder.join(&path[1..])) {
                    _ if is_closed.load(Ordering::SeqCst) => ("403 Forbidden", Vec::new()),
                    Ok(body) => ("200 OK", body),
                    Err(_) => ("404 Not Found", Vec::new()),
                };
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
                );
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        this
    }

    /// From now on it refuses every request.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
    }

    /// The paths that were asked for since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    pub fn write(&self, path: &str, text: &str) {
        txtar::write(&self.folder.join(path), text);
    }

    /// Publishes `name@version`, whose function `name` returns that text. `more` continues the call
    /// of `module`, and must close it.
    pub fn publish(&self, key: &str, more: &str) {
        let name = key.split('@').next().unwrap();
        let build = format!(
            "cc_library(name = '{name}', srcs = ['lib.c'], visibility = ['//visibility:public'])\n"
        );
        let source = format!("const char *{name}(void) {{ return \"{key}\"; }}\n");
        self.publish_files(key, more, &[("BUILD", &build), ("lib.c", &source)], "");
    }

    /// `json` adds to source.json. The archive is outside the registry, and outlives its server.
    pub fn publish_files(&self, key: &str, more: &str, files: &[(&str, &str)], json: &str) {
        let (name, version) = key.split_once('@').unwrap();
        let stem = format!("{name}-{version}");
        let members = files.iter().map(|(path, text)| format!("-- @{stem}/top/{path} --\n{text}"));
        let archives = self.folder.with_extension("archives");
        Txtar::parse(&String::from_iter(members)).unpack(&archives, &archives);
        let archive = archives.join(format!("{stem}.tar.gz"));
        let integrity = integrity(fs::read(&archive).unwrap());
        let source = format!(
            r#"{{"url": "file://{archive}", "integrity": "{integrity}", "strip_prefix": "top"{json}}}"#
        );
        self.write(&format!("modules/{name}/{version}/source.json"), &source);
        let module = format!("module(name = '{name}', version = '{version}'{more}\n");
        self.write(&format!("modules/{name}/{version}/MODULE.bazel"), &module);
    }

    #[track_caller]
    pub fn convert(&self, fixture: &Fixture, more: &[&str]) -> Run {
        fixture.unbazel(
            &[&["convert", "--to", "cmake", "--strict", "--registry", &self.url], more].concat(),
        )
    }
}
