import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;

/**
 * Prints the catalog of the Kafka release on the class path: its broker keys, or with the argument
 * "foreign" the names of its topic and client keys. Kafka moves its classes between releases, so
 * they are found by reflection. A validator that this program does not know stops it.
 */
public final class Catalog {
    private static final String[] LOG_CONFIG = {
        "org.apache.kafka.storage.internals.log.LogConfig", "kafka.log.LogConfig$",
    };
    private static final Pattern DEPRECATED = Pattern.compile(
        "(?i)^\\W*deprecated|this (config\\w*|property|setting) (is|has been|will be) deprecated|\\bDEPRECATED:");

    private Catalog() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        if (args[0].equals("foreign")) {
            printForeignKeys();
        } else {
            printBrokerKeys(args[0]);
        }
    }

    private static void printBrokerKeys(String version) throws ReflectiveOperationException {
        ConfigDef broker = (ConfigDef) member("configDef", "kafka.server.KafkaConfig$");
        Map<?, ?> updates = (Map<?, ?>) member("dynamicConfigUpdateModes",
            "org.apache.kafka.server.config.DynamicBrokerConfig", "kafka.server.DynamicBrokerConfig$");
        Map<String, ConfigDef.ConfigKey> topicKeys = topicKeysByBrokerKey();

        System.out.println("# Generated from Apache Kafka " + version + " by tools/add-release. Do not edit.");
        System.out.println("# name\ttype\tdefault\tupdate\taccepts\tflags\ttopic key\ttopic key accepts");
        for (ConfigDef.ConfigKey key : new TreeMap<>(broker.configKeys()).values()) {
            ConfigDef.ConfigKey topic = topicKeys.get(key.name);
            Object update = updates.get(key.name);
            System.out.println(String.join("\t", key.name, key.type.name(), defaultOf(key),
                update == null ? "read-only" : update.toString(), accepts(key), flags(key),
                topic == null ? "-" : topic.name,
                topic == null || accepts(topic).equals(accepts(key)) ? "-" : accepts(topic)));
        }
    }

    private static void printForeignKeys() throws ReflectiveOperationException {
        topicDefinition().names().forEach(name -> System.out.println(name + "\ttopic"));
        for (String client : List.of("Producer", "Consumer")) {
            String owner = client.toLowerCase(java.util.Locale.ROOT);
            Object names = member("configNames", "org.apache.kafka.clients." + owner + "." + client + "Config");
            ((Set<?>) names).forEach(name -> System.out.println(name + "\t" + owner));
        }
    }

    private static ConfigDef topicDefinition() throws ReflectiveOperationException {
        return (ConfigDef) member("configDefCopy", LOG_CONFIG);
    }

    private static Map<String, ConfigDef.ConfigKey> topicKeysByBrokerKey() throws ReflectiveOperationException {
        Object synonyms;
        try {
            synonyms = member("TOPIC_CONFIG_SYNONYMS", "org.apache.kafka.server.config.ServerTopicConfigSynonyms");
        } catch (ClassNotFoundException beforeTheMoveToJava) {
            Object scalaMap = member("TopicConfigSynonyms", LOG_CONFIG);
            synonyms = Class.forName("scala.jdk.javaapi.CollectionConverters")
                .getMethod("asJava", Class.forName("scala.collection.Map")).invoke(null, scalaMap);
        }
        Map<String, ConfigDef.ConfigKey> topic = topicDefinition().configKeys();
        Map<String, ConfigDef.ConfigKey> byBrokerKey = new TreeMap<>();
        ((Map<?, ?>) synonyms).forEach((name, brokerKey) -> byBrokerKey.put(brokerKey.toString(), topic.get(name)));
        return byBrokerKey;
    }

    private static String defaultOf(ConfigDef.ConfigKey key) {
        if (!key.hasDefault()) {
            return "(required)";
        }
        return key.defaultValue == null ? "(null)" : ConfigDef.convertToString(key.defaultValue, key.type);
    }

    private static String flags(ConfigDef.ConfigKey key) {
        List<String> flags = new ArrayList<>();
        if (key.internalConfig) {
            flags.add("internal");
        }
        if (key.documentation != null && DEPRECATED.matcher(key.documentation).find()) {
            flags.add("deprecated");
        }
        return flags.isEmpty() ? "-" : String.join(",", flags);
    }

    private static String accepts(ConfigDef.ConfigKey key) throws ReflectiveOperationException {
        Object validator = key.validator;
        if (validator == null) {
            return "-";
        }
        switch (validator.getClass().getSimpleName()) {
            case "Range":
                return "range " + bound(field(validator, "min")) + " " + bound(field(validator, "max"));
            case "ValidString":
                return "one-of " + words(validator);
            case "CaseInsensitiveValidString":
                return "one-of-any-case " + words(validator);
            case "ValidList":
                return list(key, words(field(validator, "validString")));
            case "NonEmptyString":
                return "non-empty";
            case "NonNullValidator":
                return "-";
            case "ControllerQuorumVotersValidator":
                return "voters";
            case "ControllerQuorumBootstrapServersValidator":
                return "addresses";
            case "ApiVersionValidator$":
            case "MetadataVersionValidator":
                return "protocol-version " + protocolVersions(key);
            default:
                if (key.type == ConfigDef.Type.INT) {
                    return probedRange(key);
                }
                throw new IllegalStateException(key.name + ": unknown validator " + validator.getClass());
        }
    }

    private static String list(ConfigDef.ConfigKey key, String words) {
        String item = words.isEmpty() ? "a" : words.split(",")[0];
        return "list " + (words.isEmpty() ? "*" : words)
            + (passes(key, List.of()) ? "" : " non-empty")
            + (passes(key, List.of(item, item)) ? "" : " unique")
            + (passes(key, List.of(item, "")) ? "" : " no-blanks");
    }

    /** A hand-written check on an integer: one run of values, and perhaps one value below it. */
    private static String probedRange(ConfigDef.ConfigKey key) {
        List<Integer> taken = IntStream.rangeClosed(-1000, 1000).filter(n -> passes(key, n)).boxed()
            .collect(Collectors.toCollection(ArrayList::new));
        String also = taken.size() > 1 && taken.get(1) - taken.get(0) > 1 ? " " + taken.remove(0) : "";
        int min = taken.get(0);
        int max = taken.get(taken.size() - 1);
        if (min == -1000 || max - min + 1 != taken.size() || (max == 1000 && !passes(key, Integer.MAX_VALUE))) {
            throw new IllegalStateException(key.name + ": its validator is not a range");
        }
        return "range " + min + " " + (max == 1000 ? "*" : String.valueOf(max)) + also;
    }

    private static String protocolVersions(ConfigDef.ConfigKey key) {
        String[] listed = key.validator.toString().replaceAll("[\\[\\] ]", "").split(",");
        return java.util.Arrays.stream(listed).filter(version -> passes(key, version))
            .collect(Collectors.joining(","));
    }

    private static boolean passes(ConfigDef.ConfigKey key, Object value) {
        try {
            key.validator.ensureValid(key.name, value);
            return true;
        } catch (ConfigException refused) {
            return false;
        }
    }

    private static String bound(Object number) {
        return number == null ? "*" : number.toString();
    }

    private static String words(Object validator) throws ReflectiveOperationException {
        Set<String> sorted = new TreeSet<>();
        ((Collection<?>) field(validator, "validStrings")).forEach(word -> sorted.add(word.toString()));
        return String.join(",", sorted);
    }

    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }

    /** A static method's result or a static field of the first of these classes or Scala objects that exists. */
    private static Object member(String name, String... classNames) throws ReflectiveOperationException {
        for (String className : classNames) {
            Class<?> owner;
            try {
                owner = Class.forName(className);
            } catch (ClassNotFoundException absent) {
                continue;
            }
            Object module = className.endsWith("$") ? owner.getField("MODULE$").get(null) : null;
            try {
                return owner.getMethod(name).invoke(module);
            } catch (NoSuchMethodException notAMethod) {
                return owner.getField(name).get(module);
            }
        }
        throw new ClassNotFoundException(String.join(" or ", classNames));
    }
}
