import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import org.apache.spark.deploy.SparkSubmit;

/** Runs spark-submit once for each line of tab-separated arguments, to save starting a JVM. */
public final class Submitter {
  public static void main(String[] arguments) throws Exception {
    try (Socket test =
        new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]))) {
      var lines =
          new BufferedReader(new InputStreamReader(test.getInputStream(), StandardCharsets.UTF_8));
      var answers = new PrintStream(test.getOutputStream(), true, StandardCharsets.UTF_8);
      for (String line; (line = lines.readLine()) != null; ) {
        // A client-mode submission leaves its settings behind as system properties.
        System.getProperties().keySet().removeIf(key -> key.toString().startsWith("spark."));
        try {
          new SparkSubmit().doSubmit(line.split("\t"));
          answers.println();
        } catch (Throwable refusal) {
          refusal.printStackTrace();
          answers.println(refusal.toString().replaceAll("\\s+", " "));
        }
      }
    }
  }
}
