package corefit;

import com.sun.management.GcInfo;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Hands the library the memory figures that only Java can read. */
final class JvmMemory {
  private static final Pattern MAJOR =
      Pattern.compile(".*(Old Generation|MarkSweep.*)|(ZGC|ZGC Major|Shenandoah) Cycles");

  /** These count pauses within a collection, when the heap still holds its garbage. */
  private static final Pattern PARTIAL = Pattern.compile(".* Pauses|G1 Concurrent GC");

  private final List<GarbageCollectorMXBean> collectors = new ArrayList<>();
  private final long[] collections;
  private final List<String> heapPools = new ArrayList<>();
  private final List<BufferPoolMXBean> directPools = new ArrayList<>();

  JvmMemory() {
    collectors.addAll(ManagementFactory.getGarbageCollectorMXBeans());
    collectors.removeIf(collector -> PARTIAL.matcher(collector.getName()).matches());
    collections = new long[collectors.size()];
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
      if (pool.getType() == MemoryType.HEAP) {
        heapPools.add(pool.getName());
      }
    }
    directPools.addAll(ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class));
    directPools.removeIf(pool -> !pool.getName().equals("direct"));
  }

  static String collectorNames() {
    List<String> names = new ArrayList<>();
    for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      names.add(collector.getName());
    }
    return String.join(",", names);
  }

  void tellLibrary() {
    long afterGcBytes = -1;
    long afterMajorGcBytes = -1;
    for (int index = 0; index < collections.length; index++) {
      GarbageCollectorMXBean collector = collectors.get(index);
      long count = collector.getCollectionCount();
      if (count > collections[index]) {
        collections[index] = count;
        long bytes = heapAfterLastCollection(collector);
        afterGcBytes = Math.max(afterGcBytes, bytes);
        if (MAJOR.matcher(collector.getName()).matches()) {
          afterMajorGcBytes = Math.max(afterMajorGcBytes, bytes);
        }
      }
    }
    long directBytes = directPools.isEmpty() ? 0 : directPools.get(0).getMemoryUsed();
    long committedBytes = Runtime.getRuntime().totalMemory();
    long usedBytes = committedBytes - Runtime.getRuntime().freeMemory();
    Native.noteMemory(usedBytes, committedBytes, directBytes, afterGcBytes, afterMajorGcBytes);
  }

  /** Negative where this JVM does not say. */
  private long heapAfterLastCollection(GarbageCollectorMXBean collector) {
    if (!(collector instanceof com.sun.management.GarbageCollectorMXBean)) {
      return -1;
    }
    GcInfo last = ((com.sun.management.GarbageCollectorMXBean) collector).getLastGcInfo();
    if (last == null) {
      return -1;
    }
    Map<String, MemoryUsage> pools = last.getMemoryUsageAfterGc();
    long bytes = 0;
    for (String pool : heapPools) {
      bytes += pools.containsKey(pool) ? pools.get(pool).getUsed() : 0;
    }
    return bytes;
  }
}
