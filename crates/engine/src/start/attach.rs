//! Screenshots and logs that go with a request.

use std::path::Path;

use tribunal_checks::secret_scan::mask;
use tribunal_core::ids::digest;
use tribunal_core::text::{decode, one_line};
use tribunal_core::turn::Attachment;
use tribunal_core::{Context, Error, MIB, Result};
use tribunal_process::Spool;
use tribunal_process::secrets::Secrets;

use crate::Engine;

pub(crate) const MOST: usize = 10;
/// What model APIs take, once it is in base64.
const LARGEST_IMAGE: usize = 3_750_000;

impl Engine {
    /// Copies, so that a resumed run has the same files. A text is kept without its secrets.
    pub(crate) fn keep_attachments(&self, files: &[String]) -> Result<Vec<Attachment>> {
        if files.len() > MOST {
            return Err(Error::usage(format!("there may be at most {MOST} attachments"))
                .hint("leave some out"));
        }
        files.iter().map(|file| self.keep_attachment(&self.dir.join(file))).collect()
    }

    pub(crate) fn keep_attachment(&self, file: &Path) -> Result<Attachment> {
        let fault = |what: &str, way_out: &str| {
            Error::usage(format!("{} {what}", file.display())).hint(way_out)
        };
        let size = file
            .metadata()
            .ok()
            .filter(|it| it.is_file())
            .ok_or_else(|| fault("is not a file", "check the path after --attach"))?
            .len();
        if size > 16 * MIB as u64 {
            return Err(fault("is over the limit of 16 MiB", "attach the part that matters"));
        }
        let mut bytes = std::fs::read(file).could_not(format_args!("read {}", file.display()))?;
        let image = match bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => Some("png"),
            [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("gif"),
            _ => {
                (bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP")).then_some("webp")
            }
        };
        if image.is_some() && bytes.len() > LARGEST_IMAGE {
            return Err(fault("is over the limit of 3.75 MB for an image", "scale it down"));
        } else if image.is_none() {
            let text = decode(&bytes).text;
            if text.contains('\0') {
                return Err(fault(
                    "is neither a text nor a PNG, JPEG, GIF or WebP image",
                    "convert it",
                ));
            }
            bytes = mask(&Secrets::of_this_process().redact(&text)).into_bytes();
        }
        let folder = Spool::at(self.places.state.join("attachments").join(digest(&bytes)));
        let path = folder.write(&format!("attachment.{}", image.unwrap_or("txt")), bytes)?;
        let name = one_line(&file.file_name().unwrap_or_default().to_string_lossy(), 100);
        Ok(Attachment {
            is_log: false,
            name,
            path: path.display().to_string(),
            image_type: image.map(|kind| format!("image/{kind}")),
        })
    }
}
