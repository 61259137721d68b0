package corefit;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext$;

/** Prints the median nanoseconds of both task hooks, and of two reads of Java's thread clock. */
public final class HookBench {
  private static final int ROUNDS = 100;

  /** Few enough for the channel, so that no call takes the cheaper way of being dropped. */
  private static final int TASKS = 1000;

  private HookBench() {}

  public static void main(String[] unused) throws Exception {
    DriverHalf driver = new DriverHalf();
    Agent agent =
        Agent.start(new SparkConf(), "bench", "1", new Settings(), driver, driver.warnings);
    TaskContext$.MODULE$.setTaskContext(TaskContext$.MODULE$.empty());
    ExecutorHalf hooks = new ExecutorHalf();
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long[] hooksNs = new long[ROUNDS];
    long[] clocksNs = new long[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      long startNs = System.nanoTime();
      for (int task = 0; task < TASKS; task++) {
        hooks.onTaskStart();
        hooks.onTaskSucceeded();
      }
      long middleNs = System.nanoTime();
      for (int read = 0; read < 2 * TASKS; read++) {
        threads.getCurrentThreadCpuTime();
      }
      hooksNs[round] = (middleNs - startNs) / TASKS;
      clocksNs[round] = (System.nanoTime() - middleNs) / TASKS;
      Thread.sleep(110);
    }
    agent.stop();
    Arrays.sort(hooksNs);
    Arrays.sort(clocksNs);
    System.out.println(hooksNs[ROUNDS / 2] + " " + clocksNs[ROUNDS / 2]);
  }
}
