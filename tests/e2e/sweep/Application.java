import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * An ordinary application on Kafka's own clients, with their defaults but for shorter time-outs. For each bootstrap
 * address on standard input it does a day's work with new clients, and prints "ok" or the first thing that failed.
 */
public final class Application {
    private static final int PATIENCE_MS = 30_000;
    private static final int SMALL_RECORDS = 20;
    private static final int SMALL_BYTES = 4096;
    private static final int LARGE_BYTES = 500_000;
    /** The small ones, a large one, and one in a transaction. */
    private static final int RECORDS = SMALL_RECORDS + 2;
    private static final int CONNECTIONS = 5;

    private final String bootstrap;
    private final String topic = "sweep-" + UUID.randomUUID();
    private String doing;

    private Application(String bootstrap) {
        this.bootstrap = bootstrap;
    }

    /** Serves until standard input ends. */
    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            Application application = new Application(line);
            try {
                application.work();
                System.out.println("ok");
            } catch (ExecutionException | InterruptedException | RuntimeException error) {
                System.out.println((application.doing + ": " + error).replace('\n', ' '));
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private void work() throws ExecutionException, InterruptedException {
        doing = "creating a topic";
        createTopic();
        doing = "writing";
        write();
        doing = "a transaction";
        writeInTransaction();
        for (String protocol : List.of("classic", "consumer")) {
            doing = "reading and committing in a " + protocol + " group";
            readAndCommit(protocol);
        }
        doing = "connecting anew";
        connectSeveralTimes();
    }

    private Map<String, Object> settings(Map<String, Object> extra) {
        Map<String, Object> settings = new HashMap<>(extra);
        settings.put("bootstrap.servers", bootstrap);
        settings.put("request.timeout.ms", PATIENCE_MS / 2);
        settings.put("default.api.timeout.ms", PATIENCE_MS);
        settings.put("delivery.timeout.ms", PATIENCE_MS);
        settings.put("max.block.ms", PATIENCE_MS);
        return settings;
    }

    private void createTopic() throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(settings(Map.of()))) {
            admin.createTopics(List.of(new NewTopic(topic, Optional.empty(), Optional.empty()))).all().get();
        }
    }

    private void write() throws ExecutionException, InterruptedException {
        // With several requests in flight, a retry on a brand-new partition can stay out of sequence for good.
        KafkaProducer<byte[], byte[]> producer = producer(Map.of("max.in.flight.requests.per.connection", 1));
        try {
            List<Future<RecordMetadata>> writes = new ArrayList<>();
            for (int number = 0; number < SMALL_RECORDS; number++) {
                writes.add(producer.send(new ProducerRecord<>(topic, new byte[SMALL_BYTES])));
            }
            writes.add(producer.send(new ProducerRecord<>(topic, new byte[LARGE_BYTES])));
            for (Future<RecordMetadata> write : writes) {
                write.get();
            }
        } finally {
            producer.close(Duration.ZERO);
        }
    }

    private void writeInTransaction() {
        KafkaProducer<byte[], byte[]> producer = producer(Map.of("transactional.id", topic));
        try {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(topic, new byte[SMALL_BYTES]));
            producer.commitTransaction();
        } finally {
            producer.close(Duration.ZERO);
        }
    }

    private KafkaProducer<byte[], byte[]> producer(Map<String, Object> extra) {
        return new KafkaProducer<>(settings(extra), new ByteArraySerializer(), new ByteArraySerializer());
    }

    private void readAndCommit(String protocol) {
        Map<String, Object> settings = settings(Map.of(
                "group.id", topic + "-" + protocol,
                "group.protocol", protocol,
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false,
                "isolation.level", "read_committed"));
        KafkaConsumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        try {
            consumer.subscribe(List.of(topic));
            long deadline = System.currentTimeMillis() + PATIENCE_MS;
            int read = 0;
            while (read < RECORDS) {
                if (System.currentTimeMillis() > deadline) {
                    throw new IllegalStateException("only " + read + " of " + RECORDS + " records came");
                }
                read += consumer.poll(Duration.ofMillis(100)).count();
            }
            consumer.commitSync();
        } finally {
            consumer.close(CloseOptions.timeout(Duration.ofMillis(200)));
        }
    }

    private void connectSeveralTimes() throws ExecutionException, InterruptedException {
        List<Admin> clients = new ArrayList<>();
        try {
            while (clients.size() < CONNECTIONS) {
                Admin client = Admin.create(settings(Map.of()));
                clients.add(client);
                client.describeTopics(List.of(topic)).allTopicNames().get();
            }
        } finally {
            clients.forEach(client -> client.close(Duration.ZERO));
        }
    }
}
