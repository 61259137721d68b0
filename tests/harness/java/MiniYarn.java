import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** One ResourceManager and one NodeManager, set up by the XML on the class path. */
public final class MiniYarn {
  public static void main(String[] arguments) throws Exception {
    // Hadoop's threads would keep a cluster that failed to start alive.
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, error) -> {
              error.printStackTrace();
              Runtime.getRuntime().halt(1);
            });
    MiniYARNCluster cluster = new MiniYARNCluster("yarn", 1, 1, 1);
    cluster.init(new YarnConfiguration());
    cluster.start();
    if (!cluster.waitForNodeManagersToConnect(120_000)) {
      System.exit(1);
    }
    Files.createFile(Path.of(arguments[0]));
    Thread.currentThread().join();
  }
}
