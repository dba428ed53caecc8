import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Publishes one view.
 *
 * <pre>
 * mvn -q dependency:copy-dependencies
 * java -cp 'target/dependency/*' SendView.java ITEM VIEWER
 * </pre>
 */
final class SendView {
  private SendView() {}

  public static void main(String[] args) throws Exception {
    String item = args[0];
    String viewer = args[1];
    Map<String, String> env = System.getenv();
    Map<String, Object> config =
        Map.of(
            "bootstrap.servers", env.getOrDefault("VIEWCOUNT_BROKERS", "127.0.0.1:19092"),
            "compression.type", env.getOrDefault("COMPRESSION", "lz4"),
            "enable.idempotence", true);
    Map<String, String> view =
        Map.of(
            "kind", "post",
            "item", item,
            "viewer", viewer,
            "time", Instant.now().toString(),
            "event_id", UUID.randomUUID().toString());
    var record =
        new ProducerRecord<>(
            env.getOrDefault("VIEWCOUNT_TOPIC", "views"),
            item + ":" + viewer,
            new ObjectMapper().writeValueAsString(view));

    // A server keeps one producer, and gives send a callback rather than waiting for it.
    try (var producer =
        new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      producer.send(record).get();
    }
  }
}
