package corefit;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Locale;

/** Loads the Rust library out of the jar. */
final class Library {
  private static boolean isLoaded;

  private Library() {}

  /** Tries each folder, since any of them may be full, read-only or mounted noexec. */
  static synchronized void load(List<String> folders) throws CannotMeasure {
    if (isLoaded) {
      return;
    }
    String platform = platform();
    URL library = Library.class.getResource("native/" + platform + "/libcorefit_agent.so");
    if (library == null) {
      throw new CannotMeasure(
          "this jar has no native library for " + platform,
          "The agent needs Linux; the release jar covers x86_64 and aarch64.");
    }
    Throwable firstFailure = null;
    for (String folder : folders) {
      try {
        loadThrough(Paths.get(folder), library);
        isLoaded = true;
        return;
      } catch (IOException | RuntimeException | UnsatisfiedLinkError failure) {
        firstFailure = firstFailure == null ? failure : firstFailure;
      }
    }
    throw new CannotMeasure(
        "the native library does not load from any of " + folders + " (" + firstFailure + ")",
        "Give Spark a local folder that is writable and not noexec, and use the release jar if"
            + " this system's glibc is older than the build machine's.");
  }

  private static String platform() {
    String os = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
    return os + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
  }

  @SuppressWarnings("restricted")
  private static void loadThrough(Path folder, URL library) throws IOException {
    // In a folder of our own, so that no other user can swap the file before it is loaded.
    Path own = Files.createTempDirectory(folder, "corefit-");
    Path file = own.resolve("libcorefit_agent.so").toAbsolutePath();
    try (InputStream bytes = library.openStream()) {
      Files.copy(bytes, file, StandardCopyOption.REPLACE_EXISTING);
      System.load(file.toString());
    } finally {
      // NFS keeps a loaded file under another name, so these may fail.
      file.toFile().delete();
      own.toFile().delete();
    }
  }
}
