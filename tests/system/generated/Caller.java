import java.io.File;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.*;
import org.openapitools.client.model.*;

/** Uses a client from openapi-generator: java Caller URL KEY LOANS */
public class Caller {
    public static void main(String[] arguments) throws Exception {
        ApiClient client = new ApiClient();
        client.updateBaseUri(arguments[0]);
        client.setRequestInterceptor(request -> request.header("Authorization", "Bearer " + arguments[1]));

        var upload = DatasetsApi.APIUploadRequest.newBuilder()._file(new File(arguments[2])).build();
        Dataset dataset = new DatasetsApi(client).upload(upload);
        FitOptions options = new FitOptions().dataset(dataset.getId()).target("default").positive(List.of(1)).cutoff(0.2);
        Job job = new FittingApi(client).fit("java", options, 60.0, null);
        if (job.getState() != JobState.SUCCEEDED) {
            throw new IllegalStateException(job.toString());
        }

        Map<String, Object> record = new HashMap<>(Map.of("age", 23, "debt_ratio", 0.7, "late_payments", 2, "housing", "rent"));
        // The client leaves a null out of a map. A blank is a missing value too.
        record.put("income", "");
        ScoringApi scoring = new ScoringApi(client);
        ScoredRecord one = scoring.predict("java", record, null, null);
        List<Prediction> batch = scoring.predictBatch("java", List.of(record, record), null, null).getPredictions();
        ScoredRecord explained = scoring.predict("java", record, Explain.TRUE, null);

        Map<String, Object> found = new HashMap<>();
        found.put("rows", new RegistryApi(client).showModel("java").getMetrics().getTraining().getRows());
        found.put("probabilities", List.of(one.getProbability(), batch.get(0).getProbability(), batch.get(1).getProbability()));
        found.put("decision", one.getDecision());
        found.put("reason", explained.getReasons().get(0).getFeature());
        found.put("contribution", explained.getContributions().get("age"));
        try {
            scoring.predict("java", Map.of(), null, null);
        } catch (ApiException refusal) {
            found.put("refusal", client.getObjectMapper().readValue(refusal.getResponseBody(), Problem.class).getCode());
        }
        System.out.println(client.getObjectMapper().writeValueAsString(found));
    }
}
