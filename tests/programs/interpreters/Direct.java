import java.nio.ByteBuffer;

/** Allocates outside the JVM's heap, from code that is interpreted at first and then compiled. */
public class Direct {
    static ByteBuffer kept;

    static void makeBuffer() {
        kept = ByteBuffer.allocateDirect(50021);
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 200000; round++)
            makeBuffer();
        System.out.println(kept.capacity());
    }
}
