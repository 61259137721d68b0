//! The agent's records, their encoding and the ring file.
