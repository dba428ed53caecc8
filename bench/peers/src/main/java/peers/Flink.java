package peers;

import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** The job on Flink, with state on the heap. Its argument is the form of that state: maps or packed. */
public final class Flink extends KeyedProcessFunction<String, View, Void> {
  private static final long serialVersionUID = 1;
  private static final long TOTAL = -1;

  private final boolean packed;
  private transient ItemState state;
  private transient Tables tables;
  private boolean ticking;

  private Flink(boolean packed) {
    this.packed = packed;
  }

  public static void main(String[] args) throws Exception {
    Tables.create();
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(Configuration.fromMap(Map.of(
        "parallelism.default", System.getProperty("threads"),
        "execution.checkpointing.interval", System.getProperty("checkpoints"),
        "execution.checkpointing.dir", "file://" + System.getProperty("java.io.tmpdir") + "/checkpoints",
        "pipeline.object-reuse", "true",
        "rest.bind-address", "127.0.0.1",
        "jobmanager.bind-host", "127.0.0.1",
        "taskmanager.bind-host", "127.0.0.1")));
    KafkaSource<View> source = KafkaSource.<View>builder()
        .setBootstrapServers(System.getenv("VIEWCOUNT_BROKERS"))
        .setGroupId(System.getenv("VIEWCOUNT_GROUP"))
        .setTopics(System.getenv("VIEWCOUNT_TOPIC"))
        .setProperty("max.poll.records", "10000")
        .setValueOnlyDeserializer(new Decoder())
        .build();
    env.fromSource(source, WatermarkStrategy.noWatermarks(), "views")
        .keyBy(view -> view.item)
        .process(new Flink(args[0].equals("packed")));
    env.execute();
  }

  @Override
  public void open(OpenContext context) throws Exception {
    state = packed ? new PackedItemState(getRuntimeContext()) : new MapItemState(getRuntimeContext());
    tables = new Tables();
  }

  @Override
  public void processElement(View view, Context context, Collector<Void> out) throws Exception {
    if (!state.firstSight(view.visit)) return;
    tables.set(view, state.increment(view.hour), state.increment(TOTAL));
    if (!ticking) {
      ticking = true;
      context.timerService().registerProcessingTimeTimer(System.currentTimeMillis() + Tables.TICK_MILLIS);
    }
  }

  @Override
  public void onTimer(long time, OnTimerContext context, Collector<Void> out) {
    tables.tick();
    context.timerService().registerProcessingTimeTimer(System.currentTimeMillis() + Tables.TICK_MILLIS);
  }

  private static final class Decoder extends AbstractDeserializationSchema<View> {
    private static final long serialVersionUID = 1;

    @Override
    public View deserialize(byte[] value) {
      return View.parse(value);
    }
  }
}
