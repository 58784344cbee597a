use anyhow::Result;

/// Keeps, from one run to the next, the commit at which each stage was last applied.
pub trait Store: Sync {
    fn recorded(&self, stage: &str) -> Result<Option<String>>;

    fn record(&self, stage: &str, commit: &str, description: &str) -> Result<()>;
}

/// The files that the jobs of one run pass to each other. A name may hold slashes.
pub trait Folder: Sync {
    /// How a message names the file `name`, or with an empty name the folder.
    fn path_of(&self, name: &str) -> String;

    /// The files directly in the folder.
    fn names(&self) -> Result<Vec<String>>;

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Writes the file whole or not at all.
    fn write(&self, name: &str, contents: &[u8]) -> Result<()>;

    /// A file that is not there is no error.
    fn remove(&self, name: &str) -> Result<()>;
}
