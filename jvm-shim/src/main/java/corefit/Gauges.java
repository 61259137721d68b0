package corefit;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;

/** The headline figures, for the sinks of Spark's metrics system. NaN is unmeasured. */
final class Gauges {
  /** In the order of {@code native/agent/src/gauges.rs}. */
  private static final String[] NAMES = {
    "cpuSeconds",
    "cores",
    "coresPerTask",
    "threadsPerTask",
    "throttledSeconds",
    "nonHeapMib",
    "recordsDropped",
  };

  private Gauges() {}

  static void register(MetricRegistry registry) {
    for (int index = 0; index < NAMES.length; index++) {
      int position = index;
      registry.register(NAMES[index], (Gauge<Double>) () -> Native.gauge(position));
    }
  }
}
