package peers;

import java.io.IOException;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;

/**
 * An item's state in hand-written hash tables of longs, which spare the garbage collector. It works only with state
 * on the heap, where an array can be changed in place.
 */
final class PackedItemState implements ItemState {
  private final Table seen;
  private final Table counts;

  PackedItemState(RuntimeContext context) {
    seen = new Table(context, "seen", 1);
    counts = new Table(context, "counts", 2);
  }

  @Override
  public boolean firstSight(long visit) throws IOException {
    long[] cells = seen.withRoom();
    long before = cells[0];
    seen.place(cells, visit);
    return cells[0] > before;
  }

  @Override
  public long increment(long hour) throws IOException {
    long[] cells = counts.withRoom();
    return ++cells[counts.place(cells, hour) + 1];
  }

  /** Cell 0 counts the entries. Each entry is `width` cells, of which the first is its key, or 0 if it is free. */
  private static final class Table {
    private final ValueState<long[]> state;
    private final int width;

    Table(RuntimeContext context, String name, int width) {
      this.state = context.getState(
          new ValueStateDescriptor<>(name, PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO));
      this.width = width;
    }

    long[] withRoom() throws IOException {
      long[] cells = state.value();
      if (cells != null && cells[0] * width * 4 < (cells.length - 1) * 3L) return cells;
      long[] larger = new long[cells == null ? 1 + 4 * width : 2 * cells.length - 1];
      for (int i = 1; cells != null && i < cells.length; i += width) {
        if (cells[i] != 0) System.arraycopy(cells, i, larger, place(larger, cells[i]), width);
      }
      state.update(larger);
      return larger;
    }

    /** Returns the index of the key's entry, which it adds if need be. */
    int place(long[] cells, long key) {
      int mask = cells.length - 2;
      for (int i = (int) (key * 0x9e3779b97f4a7c15L >>> 32) * width; ; i += width) {
        int entry = 1 + (i & mask);
        if (cells[entry] == 0) {
          cells[entry] = key;
          cells[0]++;
        }
        if (cells[entry] == key) return entry;
      }
    }
  }
}
