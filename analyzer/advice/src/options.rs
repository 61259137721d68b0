//! What the user asks of the advice.

#[derive(Debug, Clone)]
pub struct Options {
    /// 0.05 allows active time 5% above the reference.
    pub max_slowdown: f64,
    pub goal: Goal,
    pub prices: Option<Prices>,
    /// Keys that keep their value.
    pub locks: Vec<String>,
    /// Keys, and the value that no cut may go under.
    pub floors: Vec<(String, String)>,
    /// 0.25 moves no amount by more than a quarter, except to stop a kill.
    pub max_step: Option<f64>,
    /// Takes the runs for one job, whatever their names.
    pub same_job: bool,
    /// Leaves out cuts of low confidence, and keeps the rest consistent without them.
    pub confident_cuts_only: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    /// The least cost within the allowed slowdown.
    #[default]
    Balanced,
    /// The least cost, whatever the speed.
    Cost,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prices {
    pub core_hour: f64,
    pub gib_hour: f64,
}

impl Prices {
    /// What cost is counted in when the user gives no prices.
    pub const IN_CORE_HOURS: Self = Self { core_hour: 1.0, gib_hour: 1.0 / 8.0 };
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_slowdown: 0.05,
            goal: Goal::default(),
            prices: None,
            locks: Vec::new(),
            floors: Vec::new(),
            max_step: None,
            same_job: false,
            confident_cuts_only: false,
        }
    }
}
