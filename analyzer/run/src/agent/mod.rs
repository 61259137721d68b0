//! Folds the agent's records into what advice and reports need.

/// The `Event` name of the log lines that carry records:
/// `{"Event":"corefit.CorefitEvent","format":1,"records":"<base64>"}`.
pub const EVENT_NAME: &str = "corefit.CorefitEvent";

#[derive(Debug, Clone, Default)]
pub struct AgentSummary {}

#[derive(Debug, thiserror::Error)]
pub enum AgentEventError {
    #[error("its records are in format {0}, from a newer agent: upgrade corefit to read them")]
    NewerFormat(u32),
    #[error("{0} damaged agent record(s)")]
    Damaged(u64),
}

/// Takes agent events in log order.
#[derive(Debug, Default)]
pub struct AgentFold {}

impl AgentFold {
    /// Whole records are kept even when the result is an error.
    pub fn accept_event(&mut self, _format: u32, _records: &str) -> Result<(), AgentEventError> {
        Ok(())
    }

    pub fn finish(self) -> Option<AgentSummary> {
        None
    }
}
