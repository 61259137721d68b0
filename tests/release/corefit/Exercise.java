package corefit;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Collections;

/** Runs tasks of known CPU time under the jar's library, without Spark, and keeps the ring file. */
public final class Exercise {
  public static void main(String[] arguments) throws Exception {
    String folder = arguments[0];
    int tasks = Integer.parseInt(arguments[1]);
    long cpuNs = Long.parseLong(arguments[2]) * 1_000_000;
    ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    Library.load(Collections.singletonList(folder));
    long heap = Runtime.getRuntime().maxMemory();
    String failure = Native.start("app-1", "1", "11", "", 1, heap, folder, 1 << 20);
    if (failure != null) {
      throw new AssertionError(failure);
    }
    for (int task = 0; task < tasks; task++) {
      Native.taskStarted(task, 0, 0);
      long end = clock.getCurrentThreadCpuTime() + cpuNs;
      while (clock.getCurrentThreadCpuTime() < end) {}
      Native.taskEnded(0);
    }
    Native.stop();
    while (!Native.isFinished()) {
      if (Native.nextBatch(100) != null) {
        Native.acknowledge();
      }
    }
    for (String warning; (warning = Native.nextWarning()) != null; ) {
      System.out.println(warning);
    }
    Native.release(true);
    System.out.println(System.getProperty("os.arch"));
  }
}
