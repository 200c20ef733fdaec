//! How a later file overrides an earlier one.

pub fn set<T>(setting: &mut Option<T>, over: Option<T>) {
    if over.is_some() {
        *setting = over;
    }
}
