package corefit;

import java.io.File;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.SparkConf;

/** Where this JVM may write. */
final class LocalFolders {
  private LocalFolders() {}

  /** Spark's local folders in its own order of precedence, then the JVM's. */
  static List<String> of(SparkConf conf) {
    Set<String> folders = new LinkedHashSet<>();
    if (System.getenv("CONTAINER_ID") != null) {
      addFirst(folders, System.getenv("LOCAL_DIRS"), ",");
    }
    addFirst(folders, System.getenv("SPARK_EXECUTOR_DIRS"), File.pathSeparator);
    addFirst(folders, System.getenv("SPARK_LOCAL_DIRS"), ",");
    addFirst(folders, conf.get("spark.local.dir", ""), ",");
    folders.add(System.getProperty("java.io.tmpdir"));
    folders.add(System.getProperty("user.dir"));
    return new ArrayList<>(folders);
  }

  /** A node may list dozens of disks; a few are enough to get past a bad one. */
  private static void addFirst(Set<String> folders, String list, String separator) {
    String[] listed = list == null ? new String[0] : list.split(separator);
    for (int index = 0; index < Math.min(3, listed.length); index++) {
      if (!listed[index].trim().isEmpty()) {
        folders.add(listed[index].trim());
      }
    }
  }
}
