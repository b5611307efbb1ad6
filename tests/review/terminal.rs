//! A program running in a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::{Child, Command, Stdio};
use std::ptr::null_mut;

pub struct Session {
    child: Child,
    terminal: File,
}

impl Session {
    pub fn start(command: &mut Command) -> Self {
        let (mut ours, mut theirs) = (0, 0);
        let mut size = libc::winsize { ws_row: 40, ws_col: 140, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are valid or null, and on success both descriptors are new and ours.
        let (ours, theirs) = unsafe {
            assert_eq!(
                libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), &raw mut size),
                0
            );
            (File::from_raw_fd(ours), File::from_raw_fd(theirs))
        };
        // Unlike the originals, copies are not inherited by the programs of other tests.
        let end = || theirs.try_clone().unwrap();
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        // Reading ends only once every copy of their end is closed.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { child, terminal: ours.try_clone().unwrap() }
    }

    /// What the program prints up to and including `text`.
    #[track_caller]
    pub fn read_until(&mut self, text: &str) -> String {
        let (mut printed, mut byte) = (Vec::new(), [0]);
        while !printed.ends_with(text.as_bytes()) {
            let is_open = self.terminal.read_exact(&mut byte).is_ok();
            assert!(is_open, "it ended without {text:?}:\n{}", String::from_utf8_lossy(&printed));
            printed.extend(byte);
        }
        String::from_utf8(printed).unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).unwrap();
    }

    pub fn succeeds(mut self) -> bool {
        self.child.wait().unwrap().success()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
