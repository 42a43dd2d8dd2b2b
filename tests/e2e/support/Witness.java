import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.NotEnoughReplicasAfterAppendException;
import org.apache.kafka.common.errors.NotEnoughReplicasException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Kafka's own client, as a witness for the tests. It answers each line of JSON on standard input with one on standard
 * output; witness.rs is the other side. Its arguments are client properties, as KEY=VALUE.
 */
public final class Witness {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Properties properties;
    private final Admin admin;
    private Load load;

    private Witness(Properties properties) {
        this.properties = properties;
        this.admin = Admin.create(properties);
    }

    /** Serves requests until standard input ends. */
    public static void main(String[] args) throws IOException {
        Properties properties = new Properties();
        for (String arg : args) {
            String[] pair = arg.split("=", 2);
            properties.put(pair[0], pair[1]);
        }
        Witness witness = new Witness(properties);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            Map<String, Object> reply;
            try {
                reply = Map.of("ok", witness.answer(JSON.readTree(line)));
            } catch (ExecutionException | InterruptedException | RuntimeException error) {
                reply = Map.of("error", error.toString());
            }
            System.out.println(JSON.writeValueAsString(reply));
        }
        Runtime.getRuntime().halt(0);
    }

    private Object answer(JsonNode request) throws ExecutionException, InterruptedException {
        String name = request.path("name").asText();
        return switch (request.get("do").asText()) {
            case "create" -> create(name, request);
            case "partitions" -> partitions(name);
            case "describe" -> describe(resource(request));
            case "alter" -> alter(resource(request), request.get("configs"));
            case "produce" -> produce(name, request.get("count").asInt(), request.get("age_ms").asLong());
            case "fill" -> fill(name, request.get("megabytes").asInt());
            case "reassign" -> reassign(name, request);
            case "count" -> count(name);
            case "commit" -> commit(name, request);
            case "acl" -> acl(name, request);
            case "elect" -> admin.electLeaders(ElectionType.PREFERRED, null).partitions().get().size();
            case "start_load" -> startLoad(name);
            case "stop_load" -> load.finish();
            default -> throw new IllegalArgumentException(request.toString());
        };
    }

    private boolean create(String name, JsonNode request) throws ExecutionException, InterruptedException {
        Map<Integer, List<Integer>> placement = new HashMap<>();
        for (JsonNode replicas : request.path("placement")) {
            List<Integer> ids = new ArrayList<>();
            replicas.forEach(id -> ids.add(id.asInt()));
            placement.put(placement.size(), ids);
        }
        NewTopic topic = placement.isEmpty()
                ? new NewTopic(name, request.get("partitions").asInt(), request.get("replicas").shortValue())
                : new NewTopic(name, placement);
        Map<String, String> configs = new HashMap<>();
        request.path("configs").forEach(pair -> configs.put(pair.get(0).asText(), pair.get(1).asText()));
        admin.createTopics(List.of(topic.configs(configs))).all().get();
        return true;
    }

    private List<Map<String, Object>> partitions(String topic) throws ExecutionException, InterruptedException {
        return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().stream()
                .map(partition -> Map.<String, Object>of(
                        "leader", partition.leader() == null ? -1 : partition.leader().id(),
                        "replicas", partition.replicas().stream().map(Node::id).toList(),
                        "isr", partition.isr().stream().map(Node::id).toList()))
                .toList();
    }

    private static ConfigResource resource(JsonNode request) {
        ConfigResource.Type type = ConfigResource.Type.valueOf(request.get("type").asText());
        return new ConfigResource(type, request.get("name").asText());
    }

    private Map<String, Object> describe(ConfigResource resource) throws ExecutionException, InterruptedException {
        Map<String, Object> entries = new HashMap<>();
        for (ConfigEntry entry : admin.describeConfigs(List.of(resource)).all().get().get(resource).entries()) {
            entries.put(entry.name(), new String[] {entry.value(), entry.source().name()});
        }
        return entries;
    }

    private boolean alter(ConfigResource resource, JsonNode configs) throws ExecutionException, InterruptedException {
        List<AlterConfigOp> changes = new ArrayList<>();
        for (JsonNode pair : configs) {
            ConfigEntry entry = new ConfigEntry(pair.get(0).asText(), pair.get(1).textValue());
            changes.add(new AlterConfigOp(
                    entry, entry.value() == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET));
        }
        admin.incrementalAlterConfigs(Map.of(resource, changes)).all().get();
        return true;
    }

    private boolean produce(String topic, int count, long ageMs) throws ExecutionException, InterruptedException {
        // With several requests in flight, a retry on a brand-new partition can stay out of sequence for good.
        Map<String, String> inOrder = Map.of("max.in.flight.requests.per.connection", "1");
        try (KafkaProducer<String, String> producer = producer(inOrder)) {
            int partitions = producer.partitionsFor(topic).size();
            long time = System.currentTimeMillis() - ageMs;
            List<Future<RecordMetadata>> writes = new ArrayList<>();
            for (int number = 0; number < count; number++) {
                writes.add(producer.send(new ProducerRecord<>(topic, number % partitions, time, null, "r" + number)));
            }
            for (Future<RecordMetadata> write : writes) {
                write.get();
            }
        }
        return true;
    }

    private boolean fill(String topic, int megabytes) throws ExecutionException, InterruptedException {
        try (KafkaProducer<String, String> producer = producer(Map.of())) {
            for (int number = 0; number < megabytes * 2; number++) {
                producer.send(new ProducerRecord<>(topic, "x".repeat(1 << 19))).get();
            }
        }
        return true;
    }

    private boolean reassign(String topic, JsonNode request) throws ExecutionException, InterruptedException {
        List<Integer> replicas = new ArrayList<>();
        request.get("replicas").forEach(id -> replicas.add(id.asInt()));
        TopicPartition partition = new TopicPartition(topic, request.get("partition").asInt());
        admin.alterPartitionReassignments(Map.of(partition, Optional.of(new NewPartitionReassignment(replicas))))
                .all()
                .get();
        return true;
    }

    private long count(String topic) throws ExecutionException, InterruptedException {
        return offsetSum(topic, OffsetSpec.latest()) - offsetSum(topic, OffsetSpec.earliest());
    }

    private long offsetSum(String topic, OffsetSpec which) throws ExecutionException, InterruptedException {
        Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
        topicPartitions(topic).forEach(partition -> wanted.put(partition, which));
        return admin.listOffsets(wanted).all().get().values().stream().mapToLong(info -> info.offset()).sum();
    }

    private List<TopicPartition> topicPartitions(String topic) throws ExecutionException, InterruptedException {
        List<TopicPartition> all = new ArrayList<>();
        partitions(topic).forEach(partition -> all.add(new TopicPartition(topic, all.size())));
        return all;
    }

    private boolean commit(String group, JsonNode request) throws ExecutionException, InterruptedException {
        TopicPartition partition = new TopicPartition(request.get("topic").asText(), request.get("partition").asInt());
        OffsetAndMetadata offset = new OffsetAndMetadata(request.get("offset").asLong());
        admin.alterConsumerGroupOffsets(group, Map.of(partition, offset)).all().get();
        return true;
    }

    private boolean acl(String name, JsonNode request) throws ExecutionException, InterruptedException {
        ResourceType type = ResourceType.fromString(request.get("type").asText());
        AccessControlEntry entry = new AccessControlEntry(
                request.get("principal").asText(),
                "*",
                AclOperation.fromString(request.get("operation").asText()),
                request.get("allow").asBoolean() ? AclPermissionType.ALLOW : AclPermissionType.DENY);
        ResourcePattern pattern = name.length() > 1 && name.endsWith("*")
                ? new ResourcePattern(type, name.substring(0, name.length() - 1), PatternType.PREFIXED)
                : new ResourcePattern(type, name, PatternType.LITERAL);
        admin.createAcls(List.of(new AclBinding(pattern, entry))).all().get();
        return true;
    }

    private boolean startLoad(String topic) throws ExecutionException, InterruptedException {
        load = new Load(topic);
        load.start();
        while (load.acknowledged.isEmpty() && load.failures.isEmpty()) {
            Thread.sleep(10);
        }
        return true;
    }

    private KafkaProducer<String, String> producer(Map<String, String> extra) {
        Properties settings = new Properties();
        settings.putAll(properties);
        settings.put("acks", "all");
        settings.putAll(extra);
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    /** One numbered write, and when it was first tried. */
    private record Write(int number, long firstTry) {}

    /**
     * Writes 50 numbered records a second with acks=all, for ten minutes at most.
     *
     * <p>The client's own retries would hide an outage, so they are off. A write is sent again after a leader moved or
     * a connection broke, for up to 30 seconds. Too few in-sync replicas fail it at once.
     */
    private final class Load extends Thread {
        private static final int MAX_WRITES = 30_000;
        private static final long PATIENCE_MS = 30_000;

        private final String topic;
        private final int partitions;
        private final KafkaProducer<String, String> producer;
        private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
        private final Queue<String> failures = new ConcurrentLinkedQueue<>();
        private final Queue<Write> again = new ConcurrentLinkedQueue<>();
        private final AtomicInteger open = new AtomicInteger();
        private volatile boolean stopping;

        Load(String topic) throws ExecutionException, InterruptedException {
            this.topic = topic;
            this.partitions = partitions(topic).size();
            this.producer = producer(Map.of(
                    "retries", "0",
                    "enable.idempotence", "false",
                    "request.timeout.ms", "15000",
                    "delivery.timeout.ms", "20000"));
        }

        @Override
        public void run() {
            for (int number = 0; !(stopping || number >= MAX_WRITES) || open.get() > 0; number++) {
                if (!stopping && number < MAX_WRITES) {
                    open.incrementAndGet();
                    send(new Write(number, System.currentTimeMillis()));
                }
                for (int waiting = again.size(); waiting > 0; waiting--) {
                    send(again.remove());
                }
                try {
                    Thread.sleep(20);
                } catch (InterruptedException interrupted) {
                    return;
                }
            }
        }

        private void send(Write write) {
            String value = getName() + "/" + write.number();
            producer.send(new ProducerRecord<>(topic, write.number() % partitions, null, value), (written, error) -> {
                if (error == null) {
                    acknowledged.add(value);
                } else if (mayRetry(write, error)) {
                    again.add(write);
                    return;
                } else {
                    failures.add(error.toString());
                }
                open.decrementAndGet();
            });
        }

        private static boolean mayRetry(Write write, Exception error) {
            boolean outage = error instanceof NotEnoughReplicasException
                    || error instanceof NotEnoughReplicasAfterAppendException;
            return error instanceof RetriableException
                    && !outage
                    && System.currentTimeMillis() - write.firstTry() < PATIENCE_MS;
        }

        /** Stops writing, then reads the topic to see which acknowledged records are missing. */
        Map<String, Object> finish() throws ExecutionException, InterruptedException {
            stopping = true;
            join();
            producer.close();
            Set<String> lost = new HashSet<>(acknowledged);
            List<TopicPartition> all = topicPartitions(topic);
            try (KafkaConsumer<String, String> consumer =
                    new KafkaConsumer<>(properties, new StringDeserializer(), new StringDeserializer())) {
                consumer.assign(all);
                consumer.seekToBeginning(all);
                long deadline = System.currentTimeMillis() + PATIENCE_MS;
                while (!lost.isEmpty() && System.currentTimeMillis() < deadline) {
                    consumer.poll(Duration.ofMillis(100)).forEach(read -> lost.remove(read.value()));
                }
            }
            return Map.of(
                    "acknowledged", acknowledged.size(),
                    "failed", failures.size(),
                    "lost", lost.size(),
                    "errors", new HashSet<>(failures));
        }
    }
}
