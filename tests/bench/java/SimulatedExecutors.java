package corefit;

import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.internal.plugin.PluginEndpoint;
import org.apache.spark.internal.plugin.PluginMessage;
import org.apache.spark.rpc.RpcEndpointRef;
import scala.reflect.ClassTag$;

/** Replays one real executor's batches as many executors', through the driver's RPC endpoint. */
public final class SimulatedExecutors {
  private SimulatedExecutors() {}

  /** Each sends a batch a second, five times as often as a real one. Returns the refusals. */
  public static int replay(List<String> batches, int executors) throws InterruptedException {
    SparkEnv spark = SparkEnv.get();
    RpcEndpointRef driver =
        spark.rpcEnv().setupEndpointRef(spark.rpcEnv().address(), PluginEndpoint.class.getName());
    int refusals = 0;
    for (String batch : batches) {
      long nextMs = System.currentTimeMillis() + 1000;
      for (int id = 0; id < executors; id++) {
        // The JVM's id follows the version byte.
        byte[] bytes = ByteBuffer.wrap(Base64.getDecoder().decode(batch)).putLong(1, id).array();
        while (!Boolean.TRUE.equals(ask(driver, Message.batch("simulated-" + id, bytes)))) {
          refusals++;
          Thread.sleep(1000);
        }
      }
      Thread.sleep(Math.max(0, nextMs - System.currentTimeMillis()));
    }
    for (int id = 0; id < executors; id++) {
      ask(driver, Message.farewell("simulated-" + id));
    }
    return refusals;
  }

  private static Object ask(RpcEndpointRef driver, Object message) {
    PluginMessage addressed = new PluginMessage(CorefitPlugin.class.getName(), message);
    return driver.askSync(addressed, ClassTag$.MODULE$.Object());
  }
}
