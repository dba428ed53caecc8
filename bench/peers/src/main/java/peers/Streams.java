package peers;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The job on Kafka Streams, for a topic keyed by item. Its argument is the store: memory or rocksdb. */
public final class Streams implements Processor<byte[], byte[], Void, Void> {
  private KeyValueStore<Long, Long> seen;
  private KeyValueStore<String, Long> counts;
  private Tables tables;

  public static void main(String[] args) throws SQLException {
    Tables.create();
    Topology topology = new Topology()
        .addSource("views", new ByteArrayDeserializer(), new ByteArrayDeserializer(), System.getenv("VIEWCOUNT_TOPIC"))
        .addProcessor("count", Streams::new, "views")
        .addStateStore(Stores.keyValueStoreBuilder(store(args[0], "seen"), Serdes.Long(), Serdes.Long()), "count")
        .addStateStore(
            Stores.keyValueStoreBuilder(store(args[0], "counts"), Serdes.String(), Serdes.Long()).withCachingEnabled(),
            "count");
    Properties config = new Properties();
    config.putAll(Map.of(
        "application.id", System.getenv("VIEWCOUNT_GROUP"),
        "bootstrap.servers", System.getenv("VIEWCOUNT_BROKERS"),
        "processing.guarantee", "exactly_once_v2",
        "commit.interval.ms", Tables.FLUSH_MILLIS,
        "producer.transaction.timeout.ms", 120_000,
        "producer.batch.size", 262_144,
        "consumer.max.poll.records", 10_000,
        "statestore.cache.max.bytes", 512 << 20,
        "num.stream.threads", System.getProperty("threads"),
        "state.dir", System.getProperty("java.io.tmpdir") + "/state"));
    new KafkaStreams(topology, config).start();
  }

  private static KeyValueBytesStoreSupplier store(String kind, String name) {
    return kind.equals("memory") ? Stores.inMemoryKeyValueStore(name) : Stores.persistentKeyValueStore(name);
  }

  @Override
  public void init(ProcessorContext<Void, Void> context) {
    seen = context.getStateStore("seen");
    counts = context.getStateStore("counts");
    try {
      tables = new Tables();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
    context.schedule(Duration.ofMillis(Tables.TICK_MILLIS), PunctuationType.WALL_CLOCK_TIME, now -> tables.tick());
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    View view = View.parse(record.value());
    if (seen.putIfAbsent(view.visit * 31 + view.item.hashCode(), view.hour) == null) {
      tables.set(view, increment(view.item + "\0" + view.hour), increment(view.item));
    }
  }

  private long increment(String key) {
    Long before = counts.get(key);
    long after = before == null ? 1 : before + 1;
    counts.put(key, after);
    return after;
  }
}
