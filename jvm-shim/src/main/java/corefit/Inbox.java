package corefit;

import java.io.ByteArrayOutputStream;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The driver's bounded buffer of batches. When it is full, executors keep theirs in their rings.
 */
final class Inbox {
  static final int CAPACITY_BYTES = 16 << 20;

  /** In base64, well under the 20 million characters that Jackson reads as one string. */
  static final int EVENT_BYTES = 4 << 20;

  private final Queue<byte[]> batches = new ArrayDeque<>();
  private int heldBytes;
  private boolean discards;

  /** Those that have sent records, and may send more. */
  private final Set<String> senders = new HashSet<>();

  synchronized boolean offer(String executorId, byte[] batch) {
    if (discards) {
      return true;
    }
    senders.add(executorId);
    if (heldBytes + batch.length > CAPACITY_BYTES) {
      return false;
    }
    batches.add(batch);
    heldBytes += batch.length;
    notifyAll();
    return true;
  }

  synchronized void forget(String executorId) {
    senders.remove(executorId);
    notifyAll();
  }

  /** For when there is no log to write to. */
  synchronized void discardFromNowOn() {
    discards = true;
    batches.clear();
    senders.clear();
    heldBytes = 0;
  }

  synchronized boolean isEmpty() {
    return batches.isEmpty();
  }

  /** The oldest batches end to end, or null if there are none. */
  synchronized byte[] takeEvent() {
    ByteArrayOutputStream event = new ByteArrayOutputStream(Math.min(heldBytes, EVENT_BYTES));
    while (!batches.isEmpty() && event.size() < EVENT_BYTES) {
      byte[] batch = batches.remove();
      event.write(batch, 0, batch.length);
    }
    heldBytes -= event.size();
    return event.size() == 0 ? null : event.toByteArray();
  }

  /**
   * Waits until there is a full event, every sender is done, or {@link System#nanoTime} reaches the
   * deadline. Returns whether to wait again after taking the event.
   */
  synchronized boolean awaitLastBatches(long deadlineNs) throws InterruptedException {
    long leftNs;
    while ((leftNs = deadlineNs - System.nanoTime()) > 0 && !senders.isEmpty()) {
      if (heldBytes >= EVENT_BYTES) {
        return true;
      }
      TimeUnit.NANOSECONDS.timedWait(this, leftNs);
    }
    return false;
  }
}
