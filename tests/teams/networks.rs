//! Downloads through a mirror, with a credential helper, and from a company's own authority.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use sha2::{Digest, Sha256};

use crate::registry::server::Registry;
use crate::support::{Fixture, Run, names};

const CONVERT: &[&str] = &["convert", "--to=cmake", "--strict"];

/// A workspace whose test needs an archive, which lies in `archives` beside it.
fn workspace() -> Fixture {
    Fixture::new(
        "-- BUILD --\ncc_test(name = 't', srcs = ['@dep//:t.c'])\n\
         -- @dep/BUILD --\nexports_files(['t.c'])\n-- @dep/t.c --\nint main(void) { return 0; }\n",
    )
}

fn archive(fixture: &Fixture) -> Vec<u8> {
    std::fs::read(fixture.path("../archives/dep.tar.gz")).unwrap()
}

fn depend_on(fixture: &Fixture, server: &str) {
    let sha256: String =
        Sha256::digest(archive(fixture)).iter().map(|it| format!("{it:02x}")).collect();
    let rule = "use_repo_rule('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')";
    let call = format!("archive(name = 'dep', url = '{server}/dep.tar.gz', sha256 = '{sha256}')");
    fixture.write("MODULE.bazel", &format!("archive = {rule}\n{call}\n"));
}

/// Serves the archives on loopback, after this Python has adjusted `server` or `Handler`.
struct Server(Child);

impl Server {
    fn start(fixture: &Fixture, adjust: &str) -> (Self, String) {
        let script = format!(
            "import http.server, ssl\nclass Handler(http.server.SimpleHTTPRequestHandler): pass\n\
             server = http.server.HTTPServer(('127.0.0.1', 0), Handler)\n{adjust}\n\
             print(server.server_port, flush=True)\nserver.serve_forever()"
        );
        let mut python = Command::new("python3");
        python.args(["-c", &script]).current_dir(fixture.path("../archives"));
        let mut server = Self(python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (server, format!("127.0.0.1:{port}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_conversion_and_its_build_use_the_mirror_and_never_the_origin() {
    let fixture = workspace();
    let [origin, mirror] = ["origin", "mirror"].map(|name| Registry::new(&fixture, name));
    std::fs::write(mirror.folder.join("dep.tar.gz"), archive(&fixture)).unwrap();
    depend_on(&fixture, &origin.url);
    fixture.write(".bazelrc", "common --downloader_config=downloads.cfg\n");
    fixture.write("downloads.cfg", "block *\nall_blocked_message Ask for a mirror.\n");
    fixture.unbazel(CONVERT).exits(3).says("--downloader_config blocks it (Ask for a mirror.)");
    fixture.write("downloads.cfg", "\nmirror everything\n");
    fixture.unbazel(CONVERT).exits(2).says("downloads.cfg:2");

    let rule = format!("rewrite {}/(.*) {}/$1\n", origin.url.replace("http://", ""), mirror.url);
    fixture.write("downloads.cfg", &rule);
    fixture.unbazel(CONVERT).success();
    assert_eq!(mirror.requests(), ["/dep.tar.gz"]);
    assert_eq!(fixture.cmake(&[]).passing_tests(), names(["//:t"]));
    assert_eq!((mirror.requests().len(), origin.requests().len()), (1, 0));

    fixture.write("downloads.cfg", &rule.replace("/$1", "/moved/$1"));
    fixture.unbazel(&["sync", "--check"]).exits(1).says("/moved/dep.tar.gz");
}

#[test]
fn a_credential_helper_runs_only_with_consent_and_its_secret_is_not_kept() {
    let fixture = workspace();
    let adjust = "get = Handler.do_GET\nHandler.do_GET = lambda it: \
                  get(it) if it.headers['Authorization'] == 'Bearer made-up' else it.send_error(401)";
    let (_server, address) = Server::start(&fixture, adjust);
    depend_on(&fixture, &format!("http://{address}"));
    let answer = r#"{"headers": {"Authorization": ["Bearer made-up"]}}"#;
    fixture.write("../helper", &format!("#!/bin/sh\ncat > ../$1\necho '{answer}'\n"));
    fixture.write(".bazelrc", "common --credential_helper=127.0.0.1=%workspace%/../helper\n");

    fixture.unbazel(CONVERT).exits(3).says("--credential_helper").says("--allow=probe");
    assert!(!fixture.path("../get").exists());
    fixture.unbazel(&[CONVERT, &["--allow=probe"]].concat()).success();
    assert_eq!(fixture.read("../get"), format!(r#"{{"uri":"http://{address}/dep.tar.gz"}}"#));
    assert!(fixture.tree().values().all(|text| !text.contains("made-up")));
}

#[test]
#[ignore = "needs openssl"]
fn an_authority_is_trusted_only_if_ssl_cert_file_has_it() {
    let fixture = workspace();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for words in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let mut openssl = Command::new("openssl");
        openssl.current_dir(fixture.scratch()).args(request.split(' ')).args(words.split(' '));
        Run::of(&mut openssl).success();
    }
    let adjust = "tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n\
                  tls.load_cert_chain('../server.pem', '../server.key')\n\
                  server.socket = tls.wrap_socket(server.socket, server_side=True)";
    let (_server, address) = Server::start(&fixture, adjust);
    depend_on(&fixture, &format!("https://{address}"));
    fixture.unbazel(CONVERT).exits(3).says("certificate");
    fixture
        .run(fixture.command().args(CONVERT).env("SSL_CERT_FILE", fixture.path("../ca.pem")))
        .success();
}
