//! Finds Spark event logs and decodes them into bytes.
