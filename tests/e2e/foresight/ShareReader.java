import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Reads and acknowledges the first COUNT records of a topic in a share group: BOOTSTRAP GROUP TOPIC COUNT. */
public final class ShareReader {
    private static final long PATIENCE_MS = 120_000;

    private ShareReader() {}

    /** Exits with an exception if the records do not come. */
    public static void main(String[] args) throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(Map.<String, Object>of("bootstrap.servers", args[0]))) {
            AlterConfigOp fromTheStart =
                    new AlterConfigOp(new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
            ConfigResource group = new ConfigResource(ConfigResource.Type.GROUP, args[1]);
            admin.incrementalAlterConfigs(Map.of(group, List.of(fromTheStart))).all().get();
        }
        Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "group.id", args[1]);
        try (KafkaShareConsumer<String, String> consumer =
                new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(args[2]));
            long deadline = System.currentTimeMillis() + PATIENCE_MS;
            int read = 0;
            while (read < Integer.parseInt(args[3])) {
                if (System.currentTimeMillis() > deadline) {
                    throw new IllegalStateException("only " + read + " records came");
                }
                read += consumer.poll(Duration.ofMillis(200)).count();
            }
            consumer.commitSync();
        }
    }
}
