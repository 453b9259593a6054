import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs one streaming job for each line of input, whose statements are separated by tabs. */
public class Flink {
    public static void main(String[] args) throws Exception {
        var settings = Map.of(
            "parallelism.default", "1",
            "pipeline.object-reuse", "true",
            "execution.checkpointing.interval", "1 min",
            // A job that fails would otherwise start again for ever.
            "restart-strategy.type", "none",
            "table.local-time-zone", "UTC",
            "rest.bind-address", "127.0.0.1",
            "jobmanager.bind-host", "127.0.0.1",
            "taskmanager.bind-host", "127.0.0.1");
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            var tables = TableEnvironment.create(Configuration.fromMap(settings));
            for (String statement : line.split("\t")) {
                tables.executeSql(statement).await();
            }
            System.out.println("finished");
        }
    }
}
