//! Where the output goes, and what is left there when a run fails.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

fn opt(example: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ossa"));
    command.arg("opt").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example));
    command
}

#[test]
fn a_file_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.sil");
    fs::write(&out, "old").unwrap();

    assert_eq!(
        opt("use_after_free.sil").arg("-o").arg(&out).output().unwrap().status.code(),
        Some(1)
    );
    assert_eq!(fs::read_to_string(&out).unwrap(), "old");

    assert!(opt("linked_list.sil").arg("-o").arg(&out).status().unwrap().success());
    assert!(fs::read_to_string(&out).unwrap().starts_with("sil_stage canonical"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = opt("linked_list.sil").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_thread_count_changes_no_byte() {
    let [one, many] = ["-j1", "-j5"]
        .map(|jobs| opt("linked_list.sil").args(["-O", jobs]).output().unwrap().stdout);
    assert!(!one.is_empty() && one == many);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    fn write_to(out: &Path) -> Option<i32> {
        opt("linked_list.sil").arg("-o").arg(out).output().unwrap().status.code()
    }

    #[test]
    fn a_device_or_fifo_is_written_and_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let fifo = folder.path().join("fifo");
        assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        let mut writer = opt("linked_list.sil").arg("-o").arg(&fifo).spawn().unwrap();
        assert!(fs::read_to_string(&fifo).unwrap().starts_with("sil_stage canonical"));
        assert!(writer.wait().unwrap().success());
        assert!(fs::metadata(&fifo).unwrap().file_type().is_fifo());

        assert_eq!(write_to("/dev/null".as_ref()), Some(0));
        assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
    }

    #[test]
    fn a_file_behind_standard_output_is_added_to() {
        let log = tempfile::NamedTempFile::new().unwrap();
        fs::write(&log, "old\n").unwrap();
        let handle = fs::File::options().append(true).open(&log).unwrap();
        opt("linked_list.sil").args(["-o", "/dev/stdout"]).stdout(handle).status().unwrap();
        assert!(fs::read_to_string(&log).unwrap().starts_with("old\nsil_stage canonical"));
    }

    #[test]
    fn a_link_is_followed_and_permissions_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
        symlink("target", &link).unwrap();
        assert_eq!(write_to(&link), Some(0));
        fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
        assert_eq!(write_to(&link), Some(0));
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn what_cannot_be_written_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        symlink("loop", folder.path().join("loop")).unwrap();
        for name in ["loop", "missing/out.sil"] {
            assert_eq!(write_to(&folder.path().join(name)), Some(2), "{name}");
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
