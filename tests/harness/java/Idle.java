import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceProfileBuilder;

/**
 * Asks for executors and holds them until a file appears. Arguments: that file, and optionally the
 * cores and heap of a resource profile to ask for as well.
 */
public final class Idle {
  public static void main(String[] arguments) throws Exception {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
      if (arguments.length > 1) {
        var executor =
            new ExecutorResourceRequests()
                .cores(Integer.parseInt(arguments[1]))
                .memory(arguments[2]);
        var profile = new ResourceProfileBuilder().require(executor).build();
        spark.parallelize(List.of(1), 1).withResources(profile).countAsync();
      }
      while (!Files.exists(Path.of(arguments[0]))) {
        Thread.sleep(20);
      }
    }
  }
}
