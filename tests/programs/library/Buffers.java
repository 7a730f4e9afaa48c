import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** Calls malloc from compiled Java code, in several threads. */
public class Buffers {
	public static void main(String[] arguments) {
		System.out.println(IntStream.range(0, 20000).parallel()
			.map(i -> ByteBuffer.allocateDirect(1000).capacity()).sum());
	}
}
