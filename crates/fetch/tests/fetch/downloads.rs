use std::fs;
use std::time::Duration;

use unbazel_fetch::{Digest, Downloader, Error, Netrc, Request};

use crate::Scratch;
use crate::server::{Server, answer, ok, redirect};

const BODY: &str = "abc";
const SHA512: &str = "sha512-3a81oZNherrMQXNJriBBMRLm+k6JqX6iCp7u5ktV05ohkpkqJ0/BqDa6PCOj/uu9RU1EI2Q86A4qmslPpUyknw==";

fn setup() -> (Scratch, Downloader) {
    let scratch = Scratch::new();
    let downloader =
        Downloader { pause: Duration::ZERO, ..Downloader::new(scratch.root.join("cache")) };
    (scratch, downloader)
}

fn request(urls: &[String]) -> Request {
    Request { urls: urls.to_vec(), digest: Some(Digest::of(BODY.as_bytes())), ..Request::default() }
}

fn get(downloader: &Downloader, request: &Request) -> String {
    fs::read_to_string(downloader.get(request).unwrap().path).unwrap()
}

#[test]
fn redirects_are_followed() {
    let (_scratch, downloader) = setup();
    let other = Server::start(vec![ok(BODY)]);
    let server = Server::start(vec![redirect("b"), redirect("/c"), redirect(&other.url("/d"))]);
    assert_eq!(get(&downloader, &request(&[server.url("/x/a")])), BODY);
    assert_eq!(server.paths(), ["/x/a", "/x/b", "/c"]);
}

#[test]
fn a_relative_redirect_may_climb_or_change_only_the_query() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![redirect("../b"), redirect("?v=2"), ok(BODY)]);
    assert_eq!(get(&downloader, &request(&[server.url("/x/y/a")])), BODY);
    assert_eq!(server.paths(), ["/x/y/a", "/x/b", "/x/b?v=2"]);
}

#[test]
fn endless_redirects_are_given_up() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![redirect("/a"); 21]);
    let error = downloader.get(&request(&[server.url("/a")])).unwrap_err();
    assert!(error.to_string().ends_with("too many redirects"), "{error}");
}

#[test]
fn a_missing_or_wrong_file_moves_on_to_the_next_mirror() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![answer("404 Not Found", "", ""), ok("other"), ok(BODY)]);
    let urls = ["/a", "/b", "/c"].map(|path| server.url(path));
    assert_eq!(get(&downloader, &request(&urls)), BODY);
    assert_eq!(server.paths(), ["/a", "/b", "/c"]);
}

#[test]
fn a_cut_off_body_and_a_busy_server_are_tried_again() {
    let (_scratch, downloader) = setup();
    let cut = ok(BODY).replace(BODY, "a");
    let server = Server::start(vec![cut, answer("503 Busy", "", ""), ok(BODY)]);
    let unpinned = Request { digest: None, ..request(&[server.url("/a")]) };
    assert_eq!(get(&downloader, &unpinned), BODY);
}

#[test]
fn a_body_that_is_always_cut_off_is_out_of_reach() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![ok(BODY).replace(BODY, "a"); 4]);
    let error = downloader.get(&request(&[server.url("/a")])).unwrap_err();
    assert!(matches!(error, Error::Unreachable { .. }), "{error}");
    assert_eq!(server.paths().len(), 4);
}

#[test]
fn a_wrong_digest_names_both_and_keeps_nothing() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![ok("other")]);
    let error = downloader.get(&request(&[server.url("/a")])).unwrap_err().to_string();
    for body in [BODY, "other"] {
        assert!(error.contains(&Digest::of(body.as_bytes()).hex()), "{error}");
    }
    assert_eq!(downloader.cache.read_dir().unwrap().count(), 0);
}

#[test]
fn the_cache_answers_offline_for_any_kind_of_digest() {
    for digest in [Some(Digest::of(BODY.as_bytes())), Digest::from_integrity(SHA512).ok(), None] {
        let (_scratch, online) = setup();
        let offline = Downloader { offline: true, ..online.clone() };
        let server = Server::start(vec![ok(BODY)]);
        let request = Request { digest, ..request(&[server.url("/a")]) };
        assert!(matches!(offline.get(&request), Err(Error::Unreachable { .. })));
        assert_eq!(online.get(&request).unwrap().sha256, Digest::of(BODY.as_bytes()));
        assert_eq!(get(&offline, &request), BODY);
        assert_eq!(server.paths().len(), 1);
    }
}

#[test]
fn a_damaged_copy_is_downloaded_again() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![ok(BODY), ok(BODY)]);
    let request = request(&[server.url("/a")]);
    fs::write(downloader.get(&request).unwrap().path, "damaged").unwrap();
    assert_eq!(get(&downloader, &request), BODY);
}

#[test]
fn local_files_work_offline() {
    let (scratch, mut downloader) = setup();
    downloader.offline = true;
    let url = format!("file://{}", scratch.file("a b", BODY)).replace(' ', "%20");
    assert_eq!(get(&downloader, &request(&[url])), BODY);
}

#[test]
fn a_distdir_is_used_only_for_the_right_bytes() {
    let (scratch, mut downloader) = setup();
    let server = Server::start(Vec::new());
    scratch.file("stale/a.zip", "other");
    scratch.file("good/a.zip", BODY);
    downloader.distdirs = vec![scratch.root.join("stale"), scratch.root.join("good")];
    assert_eq!(get(&downloader, &request(&[server.url("/v1/a.zip?raw")])), BODY);
}

#[test]
fn a_proxy_is_used_except_for_the_hosts_of_no_proxy() {
    let proxy = Server::start(vec![ok(BODY)]);
    let server = Server::start(vec![ok(BODY)]);
    for (no_proxy, counts) in [("localhost", (1, 0)), ("localhost, 127.0.0.1", (1, 1))] {
        let (_scratch, mut downloader) = setup();
        downloader.proxies.http = Some(proxy.address.clone());
        downloader.proxies.no_proxy = no_proxy.to_owned();
        assert_eq!(get(&downloader, &request(&[server.url("/a")])), BODY);
        assert_eq!((proxy.paths().len(), server.paths().len()), counts);
    }
}

#[test]
fn plain_http_is_forwarded_by_a_proxy_and_not_tunnelled() {
    let (_scratch, mut downloader) = setup();
    let (proxy, server) = (Server::start(vec![ok(BODY)]), Server::start(vec![]));
    downloader.proxies.http = Some(proxy.address.replace("://", "://user:se%63ret@"));
    downloader.proxies.no_proxy = proxy.address.replace("http://", "");
    assert_eq!(get(&downloader, &request(&[server.url("/a?b")])), BODY);
    let head = &proxy.requests()[0];
    assert!(head.starts_with(&format!("GET {} HTTP/1.1\n", server.url("/a?b"))), "{head}");
    assert!(head.contains(&server.address.replace("http://", "host: ")), "{head}");
    assert!(head.contains("proxy-authorization: Basic dXNlcjpzZWNyZXQ="), "{head}");
}

#[test]
fn netrc_gives_the_login_of_the_host() {
    let (_scratch, mut downloader) = setup();
    downloader.netrc = Netrc::parse(
        "# A comment.\nmachine localhost login no password no\nmacdef init\nmachine 127.0.0.1\n\n\
         machine 127.0.0.1\n  login user\n  password secret\n",
    );
    let server = Server::start(vec![ok(BODY)]);
    get(&downloader, &request(&[server.url("/a")]));
    assert!(server.requests()[0].contains("Basic dXNlcjpzZWNyZXQ="));
}

#[test]
fn netrc_may_be_saved_on_windows() {
    let netrc = Netrc::parse("\u{feff}machine a\r\n\tlogin user\r\n\tpassword secret");
    assert_eq!(netrc.login("a").unwrap().basic(), "Basic dXNlcjpzZWNyZXQ=");
}

#[test]
fn a_token_does_not_follow_a_redirect_to_another_server() {
    let (_scratch, downloader) = setup();
    let other = Server::start(vec![ok(BODY)]);
    let server = Server::start(vec![redirect(&other.url("/b"))]);
    let mut request = request(&[server.url("/a")]);
    request.authorization.insert(server.url("/a"), "Bearer token".to_owned());
    get(&downloader, &request);
    assert!(server.requests()[0].contains("Bearer token"));
    assert!(!other.requests()[0].contains("Bearer token"));
}

#[test]
fn no_header_or_login_follows_a_redirect_to_another_server() {
    for netrc in ["default login a password b", "machine 127.0.0.1 login a password b"] {
        for login in ["", "user:secret@"] {
            let (_scratch, mut downloader) = setup();
            downloader.netrc = Netrc::parse(netrc);
            let other = Server::start(vec![ok(BODY)]);
            let server = Server::start(vec![redirect("/b"), redirect(&other.url("/c"))]);
            let mut request = request(&[server.url("/a").replace("://", &format!("://{login}"))]);
            request.headers.push(("Private-Token".to_owned(), "header".to_owned()));
            get(&downloader, &request);
            let basic = if login.is_empty() { "Basic YTpi" } else { "Basic dXNlcjpzZWNyZXQ=" };
            assert!(server.requests().iter().all(|it| it.contains("header") && it.contains(basic)));
            let seen = &other.requests()[0];
            assert!(!seen.contains("header") && !seen.contains("Basic"), "{seen}");
        }
    }
}

#[test]
fn no_error_shows_a_secret_of_an_address() {
    let (_scratch, downloader) = setup();
    let server = Server::start(vec![answer("404 Not Found", "", ""), ok("other")]);
    let url = server.url("/a?token=secret").replace("://", "://user:secret@");
    for url in [url.clone(), url.clone(), url.replace("http", "ftp")] {
        let error = downloader.get(&request(&[url])).unwrap_err().to_string();
        assert!(error.contains("127.0.0.1") && !error.contains("secret"), "{error}");
    }
}

#[test]
fn a_download_ends_at_its_limit_but_a_distdir_has_none() {
    let (scratch, mut downloader) = setup();
    downloader.limit = 2;
    let unstated = format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{BODY}");
    let server = Server::start(vec![ok(BODY), unstated]);
    let request = request(&[server.url("/a")]);
    for _ in 0..2 {
        assert!(matches!(downloader.get(&request), Err(Error::TooLong { limit: 2, .. })));
    }
    assert_eq!(downloader.cache.read_dir().unwrap().count(), 0);
    downloader.distdirs.push(scratch.file("dist/a", BODY).parent().unwrap().to_owned());
    assert_eq!(get(&downloader, &request), BODY);
}

#[test]
fn malformed_checksums_are_refused() {
    assert!(Digest::from_sha256("abc").is_err());
    assert!(Digest::from_sha256(&"é".repeat(32)).is_err());
    assert!(Digest::from_integrity("sha256-YWJj").is_err());
    let unpadded = Digest::from_integrity(SHA512.trim_end_matches('=')).unwrap();
    assert!(unpadded.matches(BODY.as_bytes()));
    assert!(Digest::from_integrity(&SHA512.replace("sha512", "md5")).is_err());
}
