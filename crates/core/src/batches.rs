//! Splitting a diff into parts that fit a reviewer's prompt.

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Batch {
    pub files: Vec<String>,
    pub diff: String,
}

/// Packs `(file, patch)` pairs in order. A patch is cut only if it alone is over the limit. There
/// is always a batch, so that even a change with nothing to read meets a reviewer.
pub fn batches(patches: &[(String, String)], max_bytes: usize) -> Vec<Batch> {
    let (mut full, mut open) = (Vec::new(), Batch::default());
    for (file, patch) in patches {
        for (at, piece) in pieces(patch, max_bytes).into_iter().enumerate() {
            if !open.diff.is_empty() && (at > 0 || open.diff.len() + piece.len() > max_bytes) {
                full.push(std::mem::take(&mut open));
            }
            if at > 0 {
                open.diff += &format!("[the diff of {file}, continued]\n");
            }
            open.diff += piece;
            open.files.push(file.clone());
        }
    }
    full.push(open);
    full
}

/// Cuts before a hunk where it can, else after a line, else anywhere.
fn pieces(mut patch: &str, max_bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while patch.len() > max_bytes {
        let most = &patch[..patch.ceil_char_boundary(max_bytes)];
        let late = |at: &usize| *at > max_bytes / 2;
        let cut = most
            .rfind("\n@@ ")
            .filter(late)
            .or(most.rfind('\n').filter(late))
            .map_or(most.len(), |at| at + 1);
        pieces.push(&patch[..cut]);
        patch = &patch[cut..];
    }
    pieces.extend((!patch.is_empty() || pieces.is_empty()).then_some(patch));
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_byte_reaches_one_batch(texts in prop::collection::vec("(x|é|\n|\n@@ ){1,90}", 0..6)) {
            let patches: Vec<_> = texts.iter().map(|text| ("f".to_owned(), text.clone())).collect();
            let parts: Vec<_> = batches(&patches, 50).iter().map(|batch| batch.diff.replace("[the diff of f, continued]\n", "")).collect();
            prop_assert_eq!(parts.concat(), texts.concat());
            prop_assert!(!parts.is_empty() && parts.iter().all(|part| part.len() <= 51));
        }
    }
}
