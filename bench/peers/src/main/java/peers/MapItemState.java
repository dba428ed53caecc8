package peers;

import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;

/** An item's state in Flink's own maps, as such a job is usually written. */
final class MapItemState implements ItemState {
  private final MapState<Long, Boolean> seen;
  private final MapState<Long, Long> counts;

  MapItemState(RuntimeContext context) {
    seen = context.getMapState(new MapStateDescriptor<>("seen", Types.LONG, Types.BOOLEAN));
    counts = context.getMapState(new MapStateDescriptor<>("counts", Types.LONG, Types.LONG));
  }

  @Override
  public boolean firstSight(long visit) throws Exception {
    if (seen.contains(visit)) return false;
    seen.put(visit, true);
    return true;
  }

  @Override
  public long increment(long hour) throws Exception {
    Long before = counts.get(hour);
    long after = before == null ? 1 : before + 1;
    counts.put(hour, after);
    return after;
  }
}
