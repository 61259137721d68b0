package corefit;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class InboxTest {
  private final Inbox inbox = new Inbox();

  @Test
  void batchesLeaveInOrderAsOneEvent() {
    inbox.offer("1", new byte[] {1, 2});
    inbox.offer("2", new byte[] {3});
    assertArrayEquals(new byte[] {1, 2, 3}, inbox.takeEvent());
    assertNull(inbox.takeEvent());
  }

  @Test
  void aFullInboxRefusesUntilAnEventIsWritten() {
    byte[] batch = new byte[64 << 10];
    int taken = 0;
    while (inbox.offer("1", batch)) {
      taken++;
    }
    assertEquals(Inbox.CAPACITY_BYTES / batch.length, taken);
    assertEquals(Inbox.EVENT_BYTES, inbox.takeEvent().length);
    assertTrue(inbox.offer("1", batch));
  }

  @Test
  @Timeout(60)
  void theEndWaitsOnlyForThoseWhoHaveNotSaidFarewell() throws InterruptedException {
    inbox.offer("1", new byte[] {1});
    new Thread(
            () -> {
              inbox.offer("1", new byte[] {2});
              inbox.forget("1");
            })
        .start();
    assertFalse(inbox.awaitLastBatches(System.nanoTime() + TimeUnit.HOURS.toNanos(1)));
    assertArrayEquals(new byte[] {1, 2}, inbox.takeEvent());
  }

  @Test
  @Timeout(60)
  void aSilentExecutorDoesNotHoldTheEndPastTheDeadline() throws InterruptedException {
    inbox.offer("1", new byte[] {1});
    assertFalse(inbox.awaitLastBatches(System.nanoTime() + 1_000_000));
  }
}
