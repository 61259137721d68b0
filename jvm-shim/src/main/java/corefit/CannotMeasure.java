package corefit;

/** The agent cannot run in this JVM. The message is the warning to show. */
final class CannotMeasure extends Exception {
  private static final long serialVersionUID = 1;

  CannotMeasure(String cause, String remedy) {
    super("measuring is off because " + cause + ". " + remedy);
  }
}
