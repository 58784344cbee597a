//! The user's policy tool, run on a plan's JSON.

use super::UnitRun;
use crate::app::ports::Stop;
use crate::engine::process;

impl UnitRun<'_> {
    /// The plan's path replaces `{plan}` in the arguments, or else follows them.
    pub(super) fn run_policy(&self, program: &str, args: &[String]) -> Result<(), Stop> {
        let Some(json) = self.plan_json() else { return Ok(()) };
        let path = json.to_string_lossy();
        let is_path = program.contains('/');
        let mut command =
            process::command(if is_path { self.root.join(program) } else { program.into() });
        command.args(args.iter().map(|arg| arg.replace("{plan}", &path)));
        if !args.iter().any(|arg| arg.contains("{plan}")) {
            command.arg(&json);
        }
        command.env("TFRIPPLE_PLAN_JSON", &json).env("TFRIPPLE_UNIT", self.unit.id.as_str());
        command.env("TFRIPPLE_STAGE", self.unit.stage.as_deref().unwrap_or_default());
        self.supervise(command.current_dir(&self.root), &|_| {}, || {})
    }
}
