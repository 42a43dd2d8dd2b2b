import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Properties;
import java.util.stream.Collectors;

/**
 * Answers for Java and Kafka in the differential tests. Each line of input is one file in hex, and gets one line of
 * output: "refuses" and the reason, or "accepts". With the argument "parse", "accepts" is followed by the entries that
 * Properties.load found, as key=value in hex UTF-16; with "config", the file also goes to KafkaConfig.
 */
public final class Judge {
    private Judge() {}

    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
        StringBuilder output = new StringBuilder();
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            output.append(verdict(HexFormat.of().parseHex(line), args[0].equals("config"))).append('\n');
        }
        System.out.print(output);
    }

    private static String verdict(byte[] file, boolean asConfig) {
        try {
            Properties properties = new Properties();
            properties.load(new ByteArrayInputStream(file));
            if (asConfig) {
                kafka.server.KafkaConfig.fromProps(properties, false);
                return "accepts";
            }
            return properties.stringPropertyNames().stream()
                .map(key -> " " + hex(key) + "=" + hex(properties.getProperty(key)))
                .collect(Collectors.joining("", "accepts", ""));
        } catch (Exception refusal) {
            return "refuses " + refusal.toString().replaceAll("[^ -~]", " ");
        }
    }

    private static String hex(String text) {
        return text.chars().mapToObj(unit -> HexFormat.of().toHexDigits((char) unit)).collect(Collectors.joining());
    }
}
