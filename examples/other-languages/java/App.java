import com.pulumi.Pulumi;
import com.pulumi.truing.Topic;
import com.pulumi.truing.TopicArgs;
import com.pulumi.truing.TopicSet;
import com.pulumi.truing.TopicSetArgs;
import com.pulumi.truing.TruingFunctions;
import com.pulumi.truing.inputs.ClusterRefArgs;
import com.pulumi.truing.inputs.ListTopicsArgs;
import com.pulumi.truing.inputs.TopicConfigArgs;
import com.pulumi.truing.inputs.TopicSetEntryArgs;
import java.util.Map;

/** Needs the SDK in ./sdk: pulumi package gen-sdk schema.json --language java */
public class App {
    public static void main(String[] arguments) {
        Pulumi.run(context -> {
            var main = ClusterRefArgs.builder().name("main").namespace("default").build();
            var orders = new Topic("orders", TopicArgs.builder()
                    .clusterRef(main)
                    .partitions(12)
                    .config(TopicConfigArgs.builder().retentionMs(30 * 86_400_000.0).build())
                    .build());
            var small = TopicSetEntryArgs.builder().partitions(2).build();
            new TopicSet("tenants", TopicSetArgs.builder()
                    .clusterRef(main)
                    .topics(Map.of("north", small, "south", small))
                    .build());

            var listing = TruingFunctions.listTopics(ListTopicsArgs.builder().build());
            context.export("uid", orders.uid());
            context.export("names", listing.applyValue(found -> found.names()));
        });
    }
}
