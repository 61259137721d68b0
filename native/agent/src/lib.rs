//! The JNI library that measures a Spark JVM.
