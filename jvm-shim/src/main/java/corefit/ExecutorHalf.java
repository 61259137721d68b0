package corefit;

import java.io.IOException;
import java.util.Map;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;

/** Measures an executor and its tasks, and sends the records to the driver. */
final class ExecutorHalf implements ExecutorPlugin, Agent.Destination {
  private final Warnings warnings = new Warnings(this::tellDriver);
  private PluginContext plugin;
  private volatile Agent agent;

  @Override
  public void init(PluginContext context, Map<String, String> fromDriver) {
    plugin = context;
    // In local mode the driver's agent measures this JVM, and takes the hooks' calls.
    if (!fromDriver.isEmpty() && !context.executorID().equals(DriverHalf.ID)) {
      warnings.guard(() -> start(Settings.parse(fromDriver, 0, warnings::warn)));
    }
  }

  private void start(Settings settings) throws CannotMeasure {
    String appId = plugin.conf().get("spark.app.id", "unknown");
    agent = Agent.start(plugin.conf(), appId, plugin.executorID(), settings, this, warnings);
    Gauges.register(plugin.metricRegistry());
    // A manager's SIGTERM often overtakes Spark's orderly stop, and the JVM waits only for hooks.
    Runtime.getRuntime().addShutdownHook(new Thread(this::shutdown, "corefit-exit"));
  }

  @Override
  public void onTaskStart() {
    TaskHooks.onStart();
  }

  @Override
  public void onTaskSucceeded() {
    TaskHooks.onEnd();
  }

  @Override
  public void onTaskFailed(TaskFailedReason reason) {
    TaskHooks.onEnd();
  }

  @Override
  public void shutdown() {
    if (agent != null) {
      warnings.guard(agent::stop);
    }
  }

  @Override
  public boolean deliver(byte[] batch) throws Exception {
    return Boolean.TRUE.equals(plugin.ask(Message.batch(plugin.executorID(), batch)));
  }

  @Override
  public void sayFarewell() throws Exception {
    plugin.ask(Message.farewell(plugin.executorID()));
  }

  private void tellDriver(String warning) {
    try {
      plugin.send(Message.warning(plugin.executorID(), warning));
    } catch (IOException | RuntimeException unreachable) {
      // It is in this executor's log.
    }
  }
}
