//! Masks what an apply prints before the secrets that it makes are known.
//!
//! A `random_password` has no value until the apply has run, and a later provisioner or error may
//! print it. Until the new state is read, only text that holds no value can be shown.

use std::sync::LazyLock;

use regex::Regex;

use super::Masker;
use crate::plan::secrets::masked::Masked;

/// The part of a line that tells of progress or of an error, up to where a value could begin.
static VALUELESS: LazyLock<Regex> = LazyLock::new(|| {
    let progress = r"\S.*?: (Still )?(?i:creating|modifying|destroying|reading)\.\.\.";
    let done = r"\S.*?: (Creation|Modifications|Destruction|Read) complete after \w+";
    let others = r"Error: [^:\x22]*|  with \S+,$|Apply complete!.*";
    Regex::new(&format!("^({progress}|{done}|{others})")).expect("it is valid")
});

impl Masker {
    /// As [`Masker::mask`], for any whole lines that an apply prints, and so also for one line at a
    /// time. While the apply may have made a secret that is not known, most lines are left out.
    pub fn mask_apply(&self, text: &str) -> Masked {
        if !self.awaits_state {
            return self.mask(text);
        }
        // A provisioner's lines begin with the address too, and may go on in any way.
        let own_lines = text.lines().filter(|line| !line.contains("-exec): "));
        let kept = own_lines.filter_map(|line| VALUELESS.find(line));
        self.mask(&kept.map(|part| format!("{}\n", part.as_str())).collect::<String>())
    }

    /// Whether the plan makes a secret, and the state after its apply has not been read.
    pub fn awaits_state(&self) -> bool {
        self.awaits_state
    }
}
