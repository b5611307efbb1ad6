use std::io::{Cursor, Write};

use tar::EntryType::{self, Link, Regular, Symlink};
use unbazel_fetch::{Error, Extraction, Format};

use crate::Scratch;

/// Each member has a name, a type, and its content or target.
fn tar(members: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, text) in members {
        let mut header = tar::Header::new_old();
        // The setters refuse the names that these tests are about.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let content = if kind == Regular { text } else { "" };
        if kind != Regular {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_entry_type(kind);
        header.set_mode(if name.ends_with(".sh") { 0o755 } else { 0o444 });
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn unpack(scratch: &Scratch, name: &str, bytes: &[u8], prefix: &str) -> Result<(), Error> {
    let format = Format::of_name(name).unwrap();
    let extraction = Extraction { strip_prefix: prefix.to_owned(), ..Extraction::new(format) };
    extraction.run(&scratch.file(name, bytes), &scratch.repo)
}

#[test]
fn every_format_unpacks() {
    let plain = tar(&[("./v1/src/a.c", Regular, "int a;")]);
    let mut gz = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gz.write_all(&plain).unwrap();
    let mut bz2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bz2.write_all(&plain).unwrap();
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(&plain).unwrap();
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let frames = plain.chunks(515).flat_map(|part| ruzstd::encoding::compress_to_vec(part, level));
    for (name, bytes) in [
        ("a.tar", plain.clone()),
        ("a.tgz", gz.finish().unwrap()),
        ("a.tar.bz2", bz2.finish().unwrap()),
        ("a.tar.xz", xz.finish().unwrap()),
        ("a.tar.zst", frames.collect()),
        ("a.zip", zip(&[("v1/src/a.c", "int a;")])),
    ] {
        let scratch = Scratch::new();
        unpack(&scratch, name, &bytes, "v1/").unwrap();
        assert_eq!(scratch.read("src/a.c").as_deref(), Some("int a;"), "{name}");
        assert!(unpack(&scratch, name, &bytes[..bytes.len() / 9], "v1").is_err(), "{name}");
    }
}

#[test]
fn links_and_modes_are_kept() {
    let scratch = Scratch::new();
    let archive = tar(&[
        ("v1/bin/run.sh", Regular, "echo"),
        ("v1/tools", Symlink, "bin"),
        ("v1/tools/note", Regular, "inside"),
        ("v1/copy", Link, "v1/bin/run.sh"),
        ("v10/other", Regular, ""),
    ]);
    unpack(&scratch, "a.tar", &archive, "v1").unwrap();
    assert_eq!(scratch.read("bin/note").as_deref(), Some("inside"));
    assert!(scratch.is_executable("copy") && !scratch.is_executable("bin/note"));
    assert_eq!(scratch.repo.root().read_dir().unwrap().count(), 3);
}

#[test]
fn a_wrong_prefix_names_the_right_one() {
    let error = unpack(&Scratch::new(), "a.tar", &tar(&[("v2/a", Regular, "")]), "v1").unwrap_err();
    assert_eq!(
        error.to_string(),
        "the prefix 'v1' is not in the archive, whose top folders are ['v2']"
    );
}

#[test]
fn nothing_is_written_outside_the_folder() {
    let scratch = Scratch::new();
    let victim = scratch.file("victim", "mine");
    for (name, bytes) in [
        ("a.tar", tar(&[("../victim", Regular, "")])),
        ("a.tar", tar(&[("a/../../victim", Regular, "")])),
        ("a.tar", tar(&[("up", Symlink, ".."), ("up/victim", Regular, "")])),
        ("a.tar", tar(&[("up", Symlink, scratch.root.as_str()), ("up/victim", Regular, "")])),
        ("a.tar", tar(&[("here", Symlink, "."), ("here/../victim", Regular, "")])),
        ("a.tar", tar(&[("up", Symlink, "../new"), ("up/file", Regular, "")])),
        ("a.tar", tar(&[("hard", Link, "../victim")])),
        ("a.tar", tar(&[("soft", Symlink, "../victim"), ("hard", Link, "soft")])),
        ("a.zip", zip(&[("../victim", "")])),
    ] {
        assert!(matches!(unpack(&scratch, name, &bytes, ""), Err(Error::Escape { .. })));
    }
    let over_a_link = tar(&[("file", Symlink, "../victim"), ("file", Regular, "theirs")]);
    unpack(&scratch, "a.tar", &over_a_link, "").unwrap();
    unpack(&scratch, "a.tar", &tar(&[(victim.as_str(), Regular, "theirs")]), "").unwrap();
    assert_eq!(std::fs::read_to_string(victim).unwrap(), "mine");
    assert!(!scratch.root.join("new").exists());
}

#[test]
fn an_archive_stops_at_the_size_limit() {
    let scratch = Scratch::new();
    let archive = scratch.file("a.zip", zip(&[("zeros", &"0".repeat(100_000))]));
    let extraction = Extraction { limit: 2000, ..Extraction::new(Format::Zip) };
    assert!(matches!(extraction.run(&archive, &scratch.repo), Err(Error::TooLarge { .. })));
    assert!(scratch.read("zeros").unwrap().len() <= 2000);
}
