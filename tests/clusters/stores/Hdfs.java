import java.io.File;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Serves a copy of a folder as /logs. The arguments are the port and the folder. */
public class Hdfs {
  public static void main(String[] arguments) throws Exception {
    Configuration conf = new Configuration();
    // Small enough that a listing has several pages, and a log several blocks.
    conf.setInt("dfs.ls.limit", 2);
    conf.setInt("dfs.namenode.fs-limits.min-block-size", 0);
    conf.setInt("dfs.blocksize", 8192);
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(conf, new File("data"))
            .nameNodePort(Integer.parseInt(arguments[0]))
            .build();
    FileSystem files = cluster.getFileSystem();
    files.copyFromLocalFile(new Path(arguments[1]), new Path("/logs"));

    // As Spark leaves the log of a running application.
    FSDataOutputStream open = files.create(new Path("/running/app-1.inprogress"));
    open.writeBytes("{\"Event\":\"SparkListenerLogStart\"}\n");
    open.hflush();

    Files.createFile(new File("ready").toPath());
    Thread.sleep(Long.MAX_VALUE);
  }
}
