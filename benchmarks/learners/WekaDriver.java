import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.lang.reflect.Field;
import weka.classifiers.Classifier;
import weka.classifiers.trees.Id3;
import weka.classifiers.trees.J48;
import weka.core.Attribute;
import weka.core.FastVector;
import weka.core.Instance;
import weka.core.Instances;

/** Loads a table from standard input, then serves the requests of weka.py. */
public class WekaDriver {
    static final int FIT = 0, PREDICT = 1, LEAVES = 2;
    static final DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
    static final DataOutputStream out = new DataOutputStream(new BufferedOutputStream(System.out));

    public static void main(String[] arguments) throws Exception {
        Classifier model = Classifier.forName(arguments[0], null);
        Instances training = readRows(readColumns());
        out.writeDouble(training.numInstances());
        try {
            while (true) {
                out.flush();
                serve(readInteger(), model, training);
            }
        } catch (EOFException noMoreRequests) {
            return;
        }
    }

    static void serve(int request, Classifier model, Instances training) throws Exception {
        if (request == FIT) {
            model.buildClassifier(training);
            out.writeDouble(0);
        } else if (request == PREDICT) {
            Instances rows = readRows(training);
            for (int row = 0; row < rows.numInstances(); row++) {
                out.writeDouble(model.classifyInstance(rows.instance(row)));
            }
        } else if (request == LEAVES) {
            out.writeDouble(model instanceof J48 ? ((J48) model).measureNumLeaves() : leaves(model));
        }
    }

    /** Id3 has no public count of its leaves. */
    static int leaves(Object node) throws ReflectiveOperationException {
        Field successors = Id3.class.getDeclaredField("m_Successors");
        successors.setAccessible(true);
        Id3[] children = (Id3[]) successors.get(node);
        if (children == null) return 1;
        int total = 0;
        for (Id3 child : children) total += leaves(child);
        return total;
    }

    /** Each column comes as its number of levels, 0 if it is numeric. The class is last. */
    static Instances readColumns() throws IOException {
        FastVector columns = new FastVector();
        for (int left = readInteger(); left > 0; left--) {
            FastVector levels = new FastVector();
            for (int level = readInteger(); level > 0; level--) levels.addElement("v" + level);
            String name = "c" + columns.size();
            columns.addElement(levels.size() == 0 ? new Attribute(name) : new Attribute(name, levels));
        }
        Instances empty = new Instances("table", columns, 0);
        empty.setClassIndex(columns.size() - 1);
        return empty;
    }

    static Instances readRows(Instances like) throws IOException {
        int count = readInteger();
        Instances rows = new Instances(like, count);
        for (int row = 0; row < count; row++) {
            double[] values = new double[like.numAttributes()];
            for (int column = 0; column < values.length; column++) values[column] = in.readDouble();
            rows.add(new Instance(1, values));
        }
        return rows;
    }

    static int readInteger() throws IOException {
        return (int) in.readDouble();
    }
}
