import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Threads that use native memory. For each byte it says "ok" once all have got further. */
public class Restless {
    static final AtomicLongArray rounds = new AtomicLongArray(3);

    static void work(int index) {
        try {
            for (int round = 0; ; round++) {
                byte[] plain = ("row " + round).repeat(500).getBytes();
                byte[] packed = new byte[plain.length], unpacked = new byte[plain.length];
                Deflater deflater = new Deflater();
                deflater.setInput(plain);
                deflater.finish();
                Inflater inflater = new Inflater();
                inflater.setInput(packed, 0, deflater.deflate(packed));
                inflater.inflate(unpacked);
                deflater.end();
                inflater.end();
                if (!Arrays.equals(plain, unpacked))
                    throw new IllegalStateException();
                rounds.incrementAndGet(index);
                Thread.sleep(1);
            }
        } catch (Throwable error) {
            Runtime.getRuntime().halt(70);
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < rounds.length(); i++) {
            final int index = i;
            new Thread(() -> work(index)).start();
        }
        do {
            for (int i = 0; i < rounds.length(); i++) {
                for (long before = rounds.get(i); rounds.get(i) < before + 2; )
                    Thread.sleep(1);
            }
            System.out.println("ok");
        } while (System.in.read() >= 0);
        System.exit(0);
    }
}
