import weka.classifiers.bayes.AODE;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** Prints the fastest fit and prediction times of Weka's AODE, in seconds, once the JVM is warm. */
public class WekaAode {
    public static void main(String[] arguments) throws Exception {
        Instances data = DataSource.read(arguments[0]);
        data.setClassIndex(data.numAttributes() - 1);
        long fit = Long.MAX_VALUE, predict = Long.MAX_VALUE;
        double checksum = 0;
        for (int repeat = 0; repeat < 12; repeat++) {
            AODE model = new AODE();
            model.setUseMEstimates(true);
            long start = System.nanoTime();
            model.buildClassifier(data);
            long fitted = System.nanoTime();
            for (int row = 0; row < data.numInstances(); row++) {
                checksum += model.distributionForInstance(data.instance(row))[0];
            }
            predict = Math.min(predict, System.nanoTime() - fitted);
            fit = Math.min(fit, fitted - start);
        }
        System.out.println(fit / 1e9 + " " + predict / 1e9 + " " + checksum);
    }
}
