//! What Spark asks for, and what its cluster manager grants and enforces.
