import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * An ordinary application for the tests, with the clients' default settings; workload.rs is the other side. Its
 * arguments are a topic, a group, a pace, and client properties as KEY=VALUE. It prints "works" once it has written to
 * every partition and committed past that, and it ends after half an hour at most.
 */
public final class Workload {
    private static final Duration LIFE = Duration.ofMinutes(30);
    private static final Duration BEAT = Duration.ofMillis(200);
    private static final String VALUE = "x".repeat(4096);

    private final String topic;
    private final String group;
    private final Properties properties = new Properties();
    private final Map<Integer, Long> firstWritten = new ConcurrentHashMap<>();
    private final Set<Integer> committed = ConcurrentHashMap.newKeySet();

    private Workload(String topic, String group) {
        this.topic = topic;
        this.group = group;
    }

    /** Runs until it is killed. */
    public static void main(String[] args) {
        Workload application = new Workload(args[0], args[1]);
        for (String arg : List.of(args).subList(3, args.length)) {
            String[] pair = arg.split("=", 2);
            application.properties.put(pair[0], pair[1]);
        }
        background(() -> application.read(LIFE));
        if (args[2].equals("Rebalancing")) {
            background(application::comeAndGo);
        }
        application.write(args[2].equals("Bursty"));
    }

    private static void background(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    private void write(boolean bursty) {
        Random random = new Random(1);
        StringSerializer text = new StringSerializer();
        try (KafkaProducer<String, String> producer = new KafkaProducer<>(properties, text, text)) {
            int partitions = producer.partitionsFor(topic).size();
            boolean announced = false;
            for (long end = System.nanoTime() + LIFE.toNanos(); System.nanoTime() < end; ) {
                for (int partition = 0; partition < partitions; partition++) {
                    send(producer, partition);
                }
                if (!announced && committed.size() == partitions) {
                    System.out.println("works");
                    announced = true;
                }
                boolean rests = bursty && random.nextInt(20) == 0;
                LockSupport.parkNanos((rests ? Duration.ofSeconds(2 + random.nextInt(10)) : BEAT).toNanos());
            }
        }
    }

    private void send(KafkaProducer<String, String> producer, int partition) {
        try {
            producer.send(new ProducerRecord<>(topic, partition, "key", VALUE), (written, error) -> {
                if (error == null) {
                    firstWritten.putIfAbsent(partition, written.offset());
                }
            });
        } catch (KafkaException refused) {
            System.err.println(refused);
        }
    }

    private void comeAndGo() {
        while (true) {
            read(Duration.ofSeconds(5));
            LockSupport.parkNanos(Duration.ofSeconds(3).toNanos());
        }
    }

    private void read(Duration howLong) {
        Properties settings = new Properties();
        settings.putAll(properties);
        settings.put("group.id", group);
        settings.put("enable.auto.commit", "false");
        StringDeserializer text = new StringDeserializer();
        try (KafkaConsumer<String, String> consumer = new KafkaConsumer<>(settings, text, text)) {
            consumer.subscribe(List.of(topic));
            for (long end = System.nanoTime() + howLong.toNanos(); System.nanoTime() < end; ) {
                try {
                    Map<TopicPartition, OffsetAndMetadata> next = consumer.poll(BEAT).nextOffsets();
                    consumer.commitSync(next);
                    next.forEach((partition, at) -> {
                        if (at.offset() > firstWritten.getOrDefault(partition.partition(), Long.MAX_VALUE)) {
                            committed.add(partition.partition());
                        }
                    });
                } catch (KafkaException refused) {
                    System.err.println(refused);
                }
                LockSupport.parkNanos(BEAT.toNanos());
            }
        }
    }
}
